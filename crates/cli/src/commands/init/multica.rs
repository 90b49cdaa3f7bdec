//! The questions of `omac init --engine multica`.

use omac_runtime::init::{InitRequest, Platform, agents_of};

use crate::ask;
use crate::exit::Outcome;
use crate::render::verify::line;

/// Asks for what no flag gave, where there is a choice.
pub fn interview(platform: &Platform, is_cast: bool, request: &mut InitRequest) -> Outcome<()> {
    let asked = &mut request.multica;
    if asked.workspace.is_none() {
        let all = platform.workspaces()?;
        let names =
            Vec::from_iter(all.iter().map(|it| line(&format!("{} ({})", it.name, it.slug))));
        if names.len() > 1 {
            asked.workspace = Some(all[ask::pick("Workspace", &names)?].id.clone());
        }
    }
    let team = platform.team(asked.workspace.as_deref())?;
    if asked.project.is_none() && asked.new_project.is_none() {
        let all = platform.projects(&team)?;
        let names = all.iter().map(|(it, has)| {
            format!(
                "{} ({} this repository)",
                line(&it.title),
                if *has { "has" } else { "will get" }
            )
        });
        match all.get(ask::pick("Project", &Vec::from_iter(names.chain(["a new project".into()])))?)
        {
            Some((project, _)) => asked.project = Some(project.id.clone()),
            None => {
                while asked.new_project.is_none() {
                    asked.new_project =
                        Some(ask::text("Its title", "")?).filter(|it| !it.is_empty());
                }
            }
        }
    }

    let (pool, is_asked_to_create) = (agents_of(&team), !asked.new_agents.is_empty());
    // Each choice is a name, and the template to create that agent from.
    let choices = |templates: &[&'static str], without: &[String]| {
        let new = templates.iter().map(|it| (format!("omac-{it}"), Some(*it)));
        let all = pool
            .iter()
            .map(|name| (name.clone(), None))
            .chain(new.filter(|it| !pool.contains(&it.0)));
        let all = Vec::from_iter(all.filter(|it| !without.contains(&it.0)));
        let label = |(name, template): &(String, Option<&str>)| match template {
            Some(template) => format!("{name} (new, from the {template} template)"),
            None => line(name),
        };
        (Vec::from_iter(all.iter().map(label)), all)
    };
    let mut take = |(name, template): &(String, Option<&str>)| {
        asked.new_agents.extend(template.map(String::from));
        name.clone()
    };
    if request.workers.is_empty() && !is_asked_to_create {
        let (labels, all) = choices(&["worker", "backend", "frontend"], &[]);
        let picked = ask::pick_some("Who writes changes", &labels)?;
        request.workers = picked.into_iter().map(|at| take(&all[at])).collect();
    }
    if request.reviewers.is_empty() && !is_asked_to_create {
        let only = if request.workers.len() == 1 { &request.workers[..] } else { &[] };
        let (labels, all) = choices(&["reviewer"], only);
        let picked = ask::pick_some("Who reviews them", &labels)?;
        request.reviewers = picked.into_iter().map(|at| take(&all[at])).collect();
    }
    if request.roles.is_empty() && !is_cast && !is_asked_to_create {
        let (mut labels, all) = choices(&["planner", "architect"], &[]);
        labels.insert(0, "the first worker".into());
        let picked = ask::pick("Who writes designs", &labels)?.checked_sub(1);
        request.roles.extend(picked.map(|at| ("roles.planner", take(&all[at]))));
    }

    let mut runtimes = team.roster.runtimes;
    if asked.runtime.is_none() && !asked.new_agents.is_empty() && runtimes.len() > 1 {
        runtimes.sort_by_key(|it| it.is_offline());
        let names = runtimes.iter().map(|it| line(&format!("{} ({})", it.name, it.status)));
        let picked = ask::pick("Where new agents run", &Vec::from_iter(names))?;
        asked.runtime = Some(runtimes.swap_remove(picked).id);
    }
    Ok(())
}
