//! What is pushed into a scan, and what the planner is told.

use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::prelude::SessionContext;

use crate::{answer, plan, run, session};

async fn gates(partitions: usize) -> SessionContext {
    let (context, _) = session(partitions);
    let rows = "SELECT value AS id, 'gate ' || value AS name, value % 3 AS kind FROM range(1000)";
    let copy = format!(
        "COPY ({rows}) TO 'memory:///gates.gfsst' OPTIONS ('group_rows' '100', 'level' 'fast')"
    );
    run(&context, &copy).await.unwrap();
    let provider = gfsst_datafusion::open(&context, "memory:///gates.gfsst").await.unwrap();
    context.register_table("gates", provider).unwrap();
    context
}

#[tokio::test]
async fn filters_projections_and_limits_go_into_the_scan() {
    let context = gates(1).await;
    for filter in [
        "name >= 'gate 5' AND id < 700",
        "name IN ('gate 1', 'gate 2', 'gate 3', 'gate 4') OR kind NOT IN (0, 1, 5, 6)",
        "name LIKE '%7_' OR NOT (name ILIKE 'GATE 1%')",
        "name ~ '1[0-9]2' OR name !~* 'GATE.*1' OR kind IS NULL",
        "contains(name, '77') OR ends_with(name, '3')",
    ] {
        let plan = plan(&context, &format!("SELECT id FROM gates WHERE {filter} LIMIT 3")).await;
        assert!(!plan.contains("FilterExec"), "{plan}");
        assert!(plan.contains("projection=[id], limit=3, file_type=gfsst, filter="), "{plan}");
    }
}

#[tokio::test]
async fn the_index_answers_counts_and_extremes() {
    let context = gates(1).await;
    let sql = "SELECT count(*), min(id), max(id), max(name) FROM gates";
    assert_eq!(answer(&context, sql).await, ["1000,0,999,gate 999"]);
    assert!(!plan(&context, sql).await.contains("DataSourceExec"));
    assert_eq!(
        answer(&context, "SELECT count(*), max(id) FROM gates WHERE kind = 1").await,
        ["333,997"]
    );
}

#[tokio::test]
async fn one_file_is_scanned_in_partitions_and_its_strings_are_views() {
    let context = gates(3).await;
    let frame = context.sql("SELECT name FROM gates WHERE kind = 0").await.unwrap();
    let scan = frame.create_physical_plan().await.unwrap();
    assert_eq!((scan.name(), scan.output_partitioning().partition_count()), ("DataSourceExec", 3));
    assert_eq!(scan.schema().field(0).data_type().to_string(), "Utf8View");
    assert_eq!(
        answer(&context, "SELECT count(DISTINCT name) FROM gates WHERE kind = 0").await,
        ["334"]
    );
}

#[tokio::test]
async fn repeated_strings_are_counted_in_the_scan() {
    // With six such columns the codes pass 64 bits, with two they are hashed, and one has a counter for each.
    let keys: Vec<_> = (0..6)
        .map(|key| {
            format!("to_hex((value * 7919 % 16001 % 2000 + {key}) * 4511686018427387) AS k{key}")
        })
        .collect();
    let rows = format!("SELECT {} FROM range(16000)", keys.join(", "));
    for partitions in [1, 3] {
        let (context, _) = session(partitions);
        run(&context, &format!("COPY ({rows}) TO 'memory:///t.gfsst'")).await.unwrap();
        run(&context, "CREATE EXTERNAL TABLE t STORED AS GFSST LOCATION 'memory:///t.gfsst'")
            .await
            .unwrap();
        for keys in ["k0", "k1, k0", "k0, k1, k2, k3, k4, k5"] {
            let sql = format!("SELECT {keys}, count(*) FROM t GROUP BY {keys}");
            assert!(
                plan(&context, &sql).await.contains("counted"),
                "{}",
                plan(&context, &sql).await
            );
            let expected =
                answer(&context, &sql.replace("FROM t", &format!("FROM ({rows})"))).await;
            assert_eq!(answer(&context, &sql).await, expected);
        }
    }
}
