//! Who is in which group, for an assignment that is for groups.

use std::collections::{BTreeMap, HashMap};

use super::api::{self, Assignment, Id, Submission, User};
use super::client::Client;
use crate::error::CanvasError;
use crate::terminal::warn;

pub struct Group {
    pub name: String,
    pub members: Vec<Id>,
}

#[derive(Default)]
pub struct Groups {
    pub all: Vec<Group>,
    /// An index into `all`, for each member.
    by_member: HashMap<Id, usize>,
    /// Canvas would not list the groups, so a student who is in none here may be in one.
    pub is_partial: bool,
}

impl Groups {
    /// Today's groups, which are those that Canvas grades by. A submission has only the group that handed it in.
    pub fn fetch(client: &Client, assignment: &Assignment, submissions: &[Submission]) -> Result<Self, CanvasError> {
        let Some(category) = assignment.group_category_id else { return Ok(Self::default()) };
        let (all, is_partial) = match list(client, category) {
            Ok(all) => (all, false),
            Err(CanvasError::Forbidden { .. } | CanvasError::Refused { .. }) => {
                warn("Canvas will not list the groups for this token, so some of their members may be unknown");
                (from_submissions(submissions), true)
            }
            Err(error) => return Err(error),
        };
        let mut by_member = HashMap::new();
        for (index, group) in all.iter().enumerate() {
            by_member.extend(group.members.iter().map(|member| (*member, index)));
        }
        Ok(Self { all, by_member, is_partial })
    }

    pub fn of(&self, user: Id) -> Option<&Group> {
        Some(&self.all[*self.by_member.get(&user)?])
    }

    /// The user's whole group, or nobody.
    pub fn members_with(&self, user: Id) -> &[Id] {
        self.of(user).map_or(&[], |group| &group.members)
    }
}

fn list(client: &Client, category: Id) -> Result<Vec<Group>, CanvasError> {
    let mut all = Vec::new();
    for group in client.list::<api::Group>(&format!("group_categories/{category}/groups"))? {
        let Some(id) = group.id else { continue };
        let users: Vec<User> = client.list(&format!("groups/{id}/users"))?;
        all.push(Group { members: users.iter().map(|user| user.id).collect(), ..without_members(id, &group) });
    }
    Ok(all)
}

fn from_submissions(submissions: &[Submission]) -> Vec<Group> {
    let mut by_id = BTreeMap::new();
    for submission in submissions {
        if let Some(group @ api::Group { id: Some(id), .. }) = &submission.group {
            by_id.entry(id).or_insert_with(|| without_members(*id, group)).members.push(submission.user_id);
        }
    }
    by_id.into_values().collect()
}

fn without_members(id: Id, group: &api::Group) -> Group {
    Group { name: group.name.clone().unwrap_or_else(|| format!("Group {id}")), members: Vec::new() }
}
