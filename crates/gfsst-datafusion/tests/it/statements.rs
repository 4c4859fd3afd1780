//! Writing with SQL, and folders whose files differ or are damaged.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, Schema};
use futures::TryStreamExt;
use gfsst_datafusion::MemoryTable;
use gfsst_table::{Options, Table};
use object_store::{ObjectStore, ObjectStoreExt};

use crate::{answer, run, session};

/// Rows of which a late one cannot be computed.
const FAILING: &str = "SELECT 'pier', 1 / (value - 900) FROM range(1000)";

#[tokio::test]
async fn a_folder_takes_inserts_and_partitions() {
    let local = tempfile::tempdir().unwrap();
    for root in [format!("{}/", local.path().display()), "memory:///".into()] {
        let (context, _) = session(2);
        let statements = [
            format!(
                "CREATE EXTERNAL TABLE t (name VARCHAR, ships BIGINT) STORED AS GFSST LOCATION '{root}t/'"
            ),
            "INSERT INTO t VALUES ('north', 1), (NULL, 2)".into(),
            "INSERT INTO t SELECT 'south', ships + 10 FROM t".into(),
            format!(
                "COPY (SELECT * FROM t WHERE name <> '') TO '{root}parts/' STORED AS GFSST PARTITIONED BY (name)"
            ),
        ];
        for statement in statements {
            run(&context, &statement).await.unwrap();
        }
        assert_eq!(
            answer(&context, "SELECT * FROM t").await,
            ["NULL,2", "north,1", "south,11", "south,12"]
        );

        let parts = gfsst_datafusion::open(&context, &format!("{root}parts/")).await.unwrap();
        context.register_table("parts", parts).unwrap();
        let sql = "SELECT name, ships FROM parts WHERE name = 'north' OR ships > 11";
        assert_eq!(answer(&context, sql).await, ["north,1", "south,12"]);
    }
}

#[tokio::test]
async fn a_write_that_fails_leaves_no_file_and_replaces_none() {
    let (context, store) = session(1);
    run(&context, "COPY (SELECT 'quay', 5) TO 'memory:///old.gfsst'").await.unwrap();
    let before: Vec<_> = store.list(None).try_collect().await.unwrap();
    for target in
        ["'memory:///old.gfsst'", "'memory:///new.gfsst'", "'memory:///folder/' STORED AS GFSST"]
    {
        let error = run(&context, &format!("COPY ({FAILING}) TO {target}")).await.unwrap_err();
        assert!(error.to_string().contains("Divide by zero"), "{error}");
    }
    for option in ["'level' 'high'", "'group_rows' '0'"] {
        let copy = format!("COPY (SELECT 1) TO 'memory:///old.gfsst' OPTIONS ({option})");
        let error = run(&context, &copy).await.unwrap_err().to_string();
        assert!(error.contains("group"), "{error}");
    }
    assert_eq!(store.list(None).try_collect::<Vec<_>>().await.unwrap(), before);
}

#[tokio::test]
async fn a_table_in_memory_takes_inserts() {
    let fields =
        vec![Field::new("name", DataType::Utf8, true), Field::new("ships", DataType::Int64, true)];
    let none = std::iter::empty::<datafusion::arrow::array::RecordBatch>();
    let empty =
        Table::from_batches(Arc::new(Schema::new(fields)), none, &Options::default()).unwrap();
    let ((context, _), memory) = (session(2), MemoryTable::new(empty));
    context.register_table("t", Arc::new(memory.clone())).unwrap();
    assert_eq!(answer(&context, "SELECT count(*) FROM t").await, ["0"]);
    assert_eq!(answer(&context, "INSERT INTO t VALUES ('north', 1), ('south', 2)").await, ["2"]);
    run(&context, "INSERT INTO t SELECT upper(name), 3 FROM t WHERE name LIKE 'n%'").await.unwrap();
    run(&context, &format!("INSERT OVERWRITE t {FAILING}")).await.unwrap_err();
    assert_eq!(answer(&context, "SELECT * FROM t").await, ["NORTH,3", "north,1", "south,2"]);
    run(&context, "INSERT OVERWRITE t VALUES ('quay', 4)").await.unwrap();
    assert_eq!(memory.table().column("name").unwrap().get(0).unwrap().unwrap(), b"quay");
}

#[tokio::test]
async fn files_may_lack_columns_or_store_other_types() {
    let (context, _) = session(1);
    let statements = [
        "COPY (SELECT 'north' AS name, 1.26::DOUBLE AS depth) TO 'memory:///t/a.gfsst'",
        "COPY (SELECT 7 AS ships, 'south' AS name) TO 'memory:///t/b.gfsst'",
        "CREATE EXTERNAL TABLE merged STORED AS GFSST LOCATION 'memory:///t/'",
        "CREATE EXTERNAL TABLE declared (name VARCHAR, ships INT, depth DECIMAL(3, 1)) STORED AS GFSST LOCATION 'memory:///t/'",
    ];
    for statement in statements {
        run(&context, statement).await.unwrap();
    }
    assert_eq!(answer(&context, "SELECT * FROM merged").await, ["north,1.26,NULL", "south,NULL,7"]);
    for (filter, expected) in
        [("ships IS NULL", "north"), ("ships = 7", "south"), ("depth = 1.3", "north")]
    {
        let sql = format!("SELECT name FROM declared WHERE {filter}");
        assert_eq!(answer(&context, &sql).await, [expected], "{sql}");
    }
}

#[tokio::test]
async fn damage_is_an_error_that_names_the_file_and_a_new_file_is_read_anew() {
    let (context, store) = session(1);
    run(&context, "COPY (SELECT 'north' AS name) TO 'memory:///t/a.gfsst'").await.unwrap();
    run(&context, "CREATE EXTERNAL TABLE t STORED AS GFSST LOCATION 'memory:///t/a.gfsst'")
        .await
        .unwrap();
    assert_eq!(answer(&context, "SELECT * FROM t").await, ["north"]);
    run(&context, "COPY (SELECT 'south' AS name) TO 'memory:///t/a.gfsst'").await.unwrap();
    assert_eq!(answer(&context, "SELECT * FROM t WHERE name LIKE 's%'").await, ["south"]);

    let path = "t/a.gfsst".into();
    let file = store.get(&path).await.unwrap().bytes().await.unwrap();
    let mut flipped = file.to_vec();
    flipped[60] ^= 1;
    for (damaged, cause) in [(flipped, "corrupt data"), (file[..100].to_vec(), "truncated")] {
        store.put(&path, damaged.into()).await.unwrap();
        let error = run(&context, "SELECT * FROM t").await.unwrap_err().to_string();
        assert!(error.contains("t/a.gfsst") && error.contains(cause), "{error}");
    }
}
