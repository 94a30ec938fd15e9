//! Turns a statement about one row into PostgreSQL's statement about arrays of them.
//!
//! Each form looks rows up one by one through a subquery that the planner may not flatten. Mail
//! tables swing between empty and huge faster than their statistics, and any join that the planner
//! chose for an empty table would be ruinous on a full one.

/// `None` unless `sql` is a `SELECT`, an `INSERT` with `VALUES`, or an `UPDATE` or a `DELETE` whose
/// first `WHERE` is its own. A `SELECT` gains the run's number, from 1, as its first column.
pub(super) fn vectorise(sql: &str, width: usize) -> Option<String> {
    let list = |prefix: &str| {
        (1..=width).map(|number| format!("{prefix}{number}")).collect::<Vec<_>>().join(", ")
    };
    let runs = format!("unnest({}) WITH ORDINALITY run({}, n)", list("$"), list("p"));
    let sql = sql.split_whitespace().collect::<Vec<_>>().join(" ").replace('?', "run.p");
    let found = |table: &str, condition: &str| {
        format!(
            "(SELECT run.*, place FROM {runs}, \
             LATERAL (SELECT ctid AS place FROM {table} WHERE {condition} OFFSET 0) it) run \
             WHERE {table}.ctid = run.place"
        )
    };
    let (verb, rest) = sql.split_once(' ')?;
    Some(match verb {
        "SELECT" => format!("SELECT run.n, it.* FROM {runs}, LATERAL ({sql} OFFSET 0) it"),
        "INSERT" => {
            let (head, rest) = sql.split_once(" VALUES (")?;
            let (values, tail) = rest.split_once(')')?;
            format!("{head} SELECT {values} FROM {runs}{tail}")
        }
        "UPDATE" => {
            let (head, condition) = sql.split_once(" WHERE ")?;
            format!("{head} FROM {}", found(rest.split_once(' ')?.0, condition))
        }
        "DELETE" => {
            let (table, condition) = rest.strip_prefix("FROM ")?.split_once(" WHERE ")?;
            format!("DELETE FROM {table} USING {}", found(table, condition))
        }
        _ => return None,
    })
}
