//! Turns students' ids into the names of their feedback pages and exported files.

use std::collections::HashMap;

use sealmark_formats::plan::{Student, sha256};

const MAX_NAME_BYTES: usize = 120;

/// For each id, a file name without an ending that is safe on any system, and distinct in any letter case.
pub fn file_names(students: &[Student]) -> Vec<String> {
    let mut uses: HashMap<String, usize> = HashMap::new();
    for student in students {
        *uses.entry(student.id.to_lowercase()).or_default() += 1;
    }
    let mut names = Vec::new();
    for Student { id, .. } in students {
        let name = safe_name(id);
        if name == *id && uses[&id.to_lowercase()] == 1 {
            names.push(name);
        } else {
            // No safe name has a `~`, so this one is no other student's id.
            names.push(format!("{name}~{}", &sha256(id.as_bytes())[..12]));
        }
    }
    names
}

fn safe_name(id: &str) -> String {
    let mut name = String::new();
    for (index, letter) in id.char_indices().take_while(|(index, _)| *index < MAX_NAME_BYTES) {
        let is_inside = index > 0 && index + 1 < id.len();
        let is_safe = letter.is_alphanumeric() || (is_inside && " .-+@".contains(letter));
        name.push(if is_safe { letter } else { '_' });
    }
    if name.is_empty() || is_windows_device(&name) { format!("_{name}") } else { name }
}

/// Windows keeps names such as `nul` and `com1` for devices, whatever ending they have.
fn is_windows_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().to_lowercase();
    match stem.as_bytes() {
        b"con" | b"prn" | b"aux" | b"nul" => true,
        [b'c', b'o', b'm', number] | [b'l', b'p', b't', number] => number.is_ascii_digit(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn class(ids: &[&str]) -> Vec<Student> {
        ids.iter().map(|id| Student { id: (*id).to_owned(), ..Student::default() }).collect()
    }

    #[test]
    fn ordinary_ids_are_their_own_file_names() {
        let ids = ["ada", "007", "a.okoro@example.edu", "Ben Ruiz", "李明", "lab_2-x"];
        assert_eq!(file_names(&class(&ids)), ids);
    }

    #[test]
    fn odd_ids_become_safe_and_distinct() {
        let long = "é".repeat(300);
        let ids =
            ["../x", "a/b", "a_b", "a\\b", "Ada", "ada", "", ".", "-rf", "nul", "COM1.x", "a\nb", &long, &long[2..]];
        let names = file_names(&class(&ids));
        assert_eq!(names.iter().map(|name| name.to_lowercase()).collect::<HashSet<_>>().len(), ids.len());
        for name in names {
            assert!(name.len() < 200 && !name.contains(['/', '\\', '\n']), "{name}");
            assert!(![".", "-", "nul", "COM1"].iter().any(|start| name.starts_with(start)), "{name}");
        }
    }
}
