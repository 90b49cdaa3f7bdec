//! Answers many "does this node come before that one?" questions at once.
//!
//! Most are settled in constant time by a spanning forest. The rest are answered for 128 earlier
//! nodes at a time, by one sweep over just the part of the order that they span.

use crate::graph::Graph;

/// For each pair, whether the first is a transitive prerequisite of the second. `None` for a
/// graph with a cycle.
pub(crate) fn precedes(graph: &Graph<'_>, pairs: &[(usize, usize)]) -> Option<Vec<bool>> {
    let order = graph.order.as_ref().filter(|_| !pairs.is_empty())?;
    // From here on a node is named by its rank in the order.
    let mut rank = vec![0; order.len()];
    order.iter().enumerate().for_each(|(place, &node)| rank[node] = place);
    let prerequisites: Vec<Vec<usize>> = order
        .iter()
        .map(|&node| {
            let mut ranks: Vec<_> = graph.prerequisites(node).map(|it| rank[it]).collect();
            ranks.sort_unstable();
            ranks
        })
        .collect();
    let subtrees = subtrees(&prerequisites);

    let mut answers = vec![false; pairs.len()];
    let mut open = Vec::new();
    for (question, &(first, then)) in pairs.iter().enumerate() {
        let (first, then) = (rank[first], rank[then]);
        if first >= then {
            continue;
        }
        answers[question] = subtrees[first].contains(&subtrees[then].start)
            || prerequisites[then].binary_search(&first).is_ok();
        if !answers[question] {
            open.push((first, then, question));
        }
    }

    open.sort_unstable();
    let by_first: Vec<_> = open.chunk_by(|a, b| a.0 == b.0).collect();
    for batch in by_first.chunks(u128::BITS as usize) {
        let low = batch[0][0].0;
        let high = batch.iter().copied().flatten().map(|&(_, then, _)| then).max().unwrap_or(low);
        let mut reached = vec![0_u128; high + 1 - low];
        for (bit, questions) in batch.iter().enumerate() {
            reached[questions[0].0 - low] = 1 << bit;
        }
        for node in low..=high {
            for &earlier in prerequisites[node].iter().rev().take_while(|&&earlier| earlier >= low)
            {
                reached[node - low] |= reached[earlier - low];
            }
        }
        for (bit, questions) in batch.iter().enumerate() {
            for &(_, then, question) in *questions {
                answers[question] = reached[then - low] >> bit & 1 == 1;
            }
        }
    }
    Some(answers)
}

/// Hangs each node below its latest prerequisite, and numbers the nodes so that each one's range
/// starts with its own number and holds those of all nodes below it.
fn subtrees(prerequisites: &[Vec<usize>]) -> Vec<std::ops::Range<usize>> {
    let count = prerequisites.len();
    // Nodes without a prerequisite hang below one more, made-up node.
    let parent = |node: usize| prerequisites[node].last().copied().unwrap_or(count);
    let mut size = vec![1; count + 1];
    for node in (0..count).rev() {
        size[parent(node)] += size[node];
    }
    let mut next_free = vec![0; count + 1];
    (0..count)
        .map(|node| {
            let start = next_free[parent(node)];
            next_free[parent(node)] += size[node];
            next_free[node] = start + 1;
            start..start + size[node]
        })
        .collect()
}
