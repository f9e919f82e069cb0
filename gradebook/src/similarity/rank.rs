//! Finds the pairs that share the most unusual code, through an index from fingerprint to students.

use std::collections::HashMap;

/// A fingerprint that more students have than this is no lead in any class, and would make the search quadratic.
const MAX_OWNERS: usize = 1000;
/// Less than this in common happens by chance.
const MIN_FINGERPRINTS: u32 = 4;
const MIN_SHARE: f64 = 0.3;
/// To bound memory, the weaker leads are dropped along the way, but only once there are twice this many.
const MIN_LEADS_HELD: usize = 1 << 12;

/// A pair of students whose code is worth a look.
#[derive(Clone, Copy, Debug)]
pub struct Lead {
    pub students: [usize; 2],
    /// How much of each student's unusual code the other has too, from 0 to 1.
    pub shares: [f64; 2],
    /// The amount of shared code, weighted by its rarity and by the larger share.
    pub score: f64,
}

pub struct Leads {
    /// Best first.
    pub best: Vec<Lead>,
    /// How many there are in all.
    pub total: usize,
}

/// The unusual fingerprints that two students share.
#[derive(Clone, Copy, Default)]
struct Overlap {
    fingerprints: u32,
    weight: f64,
}

pub struct FingerprintIndex<'a> {
    by_student: &'a [Vec<u64>],
    /// The students who have each unusual fingerprint, ascending. One that most of the class has is not in here.
    owners: HashMap<u64, Vec<u32>>,
}

impl<'a> FingerprintIndex<'a> {
    /// Each student's fingerprints are distinct.
    pub fn new(by_student: &'a [Vec<u64>]) -> Self {
        let mut owners: HashMap<u64, Vec<u32>> = HashMap::new();
        for (student, fingerprints) in (0..).zip(by_student) {
            for fingerprint in fingerprints {
                owners.entry(*fingerprint).or_default().push(student);
            }
        }
        // Those who wrote next to nothing count too, or a few copies among many stubs would be "most of the class".
        let max_owners = (by_student.len() / 2).clamp(2, MAX_OWNERS);
        owners.retain(|_, students| students.len() <= max_owners);
        Self { by_student, owners }
    }

    pub fn is_unusual(&self, fingerprint: u64) -> bool {
        self.owners.contains_key(&fingerprint)
    }

    /// At most `top` leads are kept.
    pub fn leads(&self, top: usize) -> Leads {
        let students = 0..self.by_student.len();
        let total_weights: Vec<f64> = students.clone().map(|student| self.total_weight(student)).collect();
        let mut scratch = vec![Overlap::default(); students.len()];
        let mut leads = Leads { best: Vec::new(), total: 0 };
        for first in students {
            for (second, overlap) in self.overlaps_with_later_students(first, &mut scratch) {
                let shares = [overlap.weight / total_weights[first], overlap.weight / total_weights[second]];
                let larger_share = shares[0].max(shares[1]);
                if overlap.fingerprints >= MIN_FINGERPRINTS && larger_share >= MIN_SHARE {
                    leads.total += 1;
                    leads.best.push(Lead { students: [first, second], shares, score: overlap.weight * larger_share });
                }
            }
            if leads.best.len() / 2 > top.max(MIN_LEADS_HELD) {
                keep_best(&mut leads.best, top);
            }
        }
        keep_best(&mut leads.best, top);
        leads
    }

    /// `scratch` has an empty overlap for each student, before and after. Reusing it keeps the search from being
    /// quadratic in the class's size.
    fn overlaps_with_later_students(&self, first: usize, scratch: &mut [Overlap]) -> Vec<(usize, Overlap)> {
        let mut sharing = Vec::new();
        for owners in self.owners_of_each_fingerprint(first) {
            let weight = self.weight(owners);
            let later = owners.partition_point(|&owner| owner as usize <= first);
            for &second in &owners[later..] {
                let overlap = &mut scratch[second as usize];
                if overlap.fingerprints == 0 {
                    sharing.push(second as usize);
                }
                overlap.fingerprints += 1;
                overlap.weight += weight;
            }
        }
        sharing.into_iter().map(|second| (second, std::mem::take(&mut scratch[second]))).collect()
    }

    /// For each unusual fingerprint of this student, all who have it.
    fn owners_of_each_fingerprint(&self, student: usize) -> impl Iterator<Item = &Vec<u32>> {
        self.by_student[student].iter().filter_map(|fingerprint| self.owners.get(fingerprint))
    }

    /// A fingerprint weighs more, the fewer students have it.
    fn weight(&self, owners: &[u32]) -> f64 {
        (1.0 + self.by_student.len() as f64 / owners.len().max(2) as f64).ln()
    }

    fn total_weight(&self, student: usize) -> f64 {
        self.owners_of_each_fingerprint(student).map(|owners| self.weight(owners)).sum()
    }
}

fn keep_best(leads: &mut Vec<Lead>, top: usize) {
    leads.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.students.cmp(&b.students)));
    leads.truncate(top);
}
