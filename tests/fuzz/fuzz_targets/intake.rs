//! Takes in one handed-in file as the planner does, and checks what a unit's folder would get.

use std::path::{Component, Path};
use std::{fs, slice};

use sealmark_formats::plan::{Item, sha256};
use sealmark_planner::intake::{self, Class};

pub fn hand_in(name: &str, bytes: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), bytes).unwrap();
    let item = Item { files: vec!["lab.py".to_owned()], ..Item::default() };
    let class = Class::single(&[folder.path().to_owned()], &item.files).expect("a student's file stopped the run");
    if class.students()[0].absence.is_some() {
        return;
    }
    for submission in class.submissions(0, slice::from_ref(&item)) {
        assert!(submission.obstacle.is_some() || submission.files.iter().any(|file| file.path == "lab.py"));
        for file in &submission.files {
            assert!(Path::new(&file.path).components().all(|part| matches!(part, Component::Normal(_))));
            assert!(!file.path.is_empty() && !file.path.contains('\0'));
            let clashes = submission.files.iter().filter(|other| Path::new(&other.path).starts_with(&file.path));
            assert_eq!(clashes.count(), 1, "{} cannot be written beside the others", file.path);
            assert_eq!(sha256(&intake::read(file).unwrap()), file.sha256);
        }
    }
}
