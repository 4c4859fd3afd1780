//! Random queries give the answers that DataFusion does on the same rows in Parquet.

use std::sync::Arc;

use datafusion::arrow::array::*;
use datafusion::arrow::datatypes::Int32Type;
use datafusion::parquet::arrow::ArrowWriter;
use datafusion::parquet::file::properties::{EnabledStatistics, WriterProperties};
use datafusion::prelude::{ParquetReadOptions, SessionContext};
use fastrand::Rng;
use gfsst_datafusion::MemoryTable;
use gfsst_table::{Options, Table};
use object_store::ObjectStoreExt;

use crate::{answer, plan, session};

const ROWS: usize = 900;
const WORDS: [&str; 12] = [
    "",
    "north",
    "North",
    "gate 7",
    "a_b",
    "50%",
    "back\\slash",
    "é",
    "É",
    "\u{212A}ey",
    "key",
    "two\nlines",
];
const STRINGS: [&str; 5] = ["text", "large", "viewed", "coded", "sorted"];

fn rows(rng: &mut Rng) -> RecordBatch {
    fn some<T>(
        rng: &mut Rng,
        mut value: impl FnMut(&mut Rng) -> T,
    ) -> impl Iterator<Item = Option<T>> {
        let nulls = [0.0, 0.05, 0.6][rng.usize(..3)];
        (0..ROWS).map(move |_| (rng.f64() >= nulls).then(|| value(rng)))
    }
    let word = |rng: &mut Rng| WORDS[rng.usize(..WORDS.len())];
    let phrase = |rng: &mut Rng| {
        format!("{}{}{}", word(rng), word(rng), ["", "1", " quay of the harbour"][rng.usize(..3)])
    };
    let floats = [0.0, -0.0, 1.5, -2.25, f64::NAN, f64::INFINITY];
    let decimals = Decimal128Array::from_iter(some(rng, |rng| rng.i128(-500..500)));
    let lists = some(rng, |rng| vec![Some(rng.i32(0..9)); rng.usize(..3)]);
    let lists = ListArray::from_iter_primitive::<Int32Type, _, _>(lists);
    let columns: [(_, ArrayRef); 15] = [
        ("id", Arc::new(Int64Array::from_iter_values(0..ROWS as i64))),
        ("text", Arc::new(StringArray::from_iter(some(rng, phrase)))),
        ("large", Arc::new(LargeStringArray::from_iter(some(rng, word)))),
        ("viewed", Arc::new(StringViewArray::from_iter(some(rng, phrase)))),
        ("coded", Arc::new(DictionaryArray::<Int32Type>::from_iter(some(rng, word)))),
        (
            "sorted",
            Arc::new(StringArray::from_iter_values((0..ROWS).map(|row| format!("gate {row:03}")))),
        ),
        ("bytes", Arc::new(BinaryArray::from_iter(some(rng, |rng| [rng.u8(0xFD..), rng.u8(..2)])))),
        ("small", Arc::new(Int8Array::from_iter(some(rng, |rng| rng.i8(-5..5))))),
        (
            "big",
            Arc::new(UInt64Array::from_iter(some(rng, |rng| {
                [3, 1 << 63, u64::MAX][rng.usize(..3)]
            }))),
        ),
        ("ratio", Arc::new(Float64Array::from_iter(some(rng, |rng| floats[rng.usize(..6)])))),
        ("price", Arc::new(decimals.with_precision_and_scale(9, 2).unwrap())),
        ("day", Arc::new(Date32Array::from_iter(some(rng, |rng| rng.i32(0..60))))),
        (
            "moment",
            Arc::new(TimestampMillisecondArray::from_iter(some(rng, |rng| rng.i64(0..5000)))),
        ),
        ("flag", Arc::new(BooleanArray::from_iter(some(rng, Rng::bool)))),
        ("list", Arc::new(lists)),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// A column, and literals to compare it with.
fn comparable(rng: &mut Rng) -> (&'static str, &'static [&'static str]) {
    let others: [(_, &[_]); 9] = [
        ("id", &["0", "299", "300", "450.5", "899", "NULL"]),
        ("bytes", &["X'FE00'", "X'FF01'", "X''"]),
        ("small", &["-5", "0", "3", "200", "1.5"]),
        ("big", &["3", "-1", "9223372036854775808", "18446744073709551615"]),
        ("ratio", &["0.0", "-0.0", "1.5", "-3", "'NaN'::DOUBLE"]),
        ("price", &["0", "1.25", "-4.999", "2.5"]),
        ("day", &["DATE '1970-01-20'", "'1970-02-01'", "DATE '1969-01-01'"]),
        ("moment", &["TIMESTAMP '1970-01-01 00:00:02'", "TIMESTAMP '1970-01-01 00:00:01.0005'"]),
        ("flag", &["true", "false", "NULL"]),
    ];
    let texts = &["''", "'north'", "'North'", "'é'", "'gate 300'", "'gate 7'", "'key1'", "NULL"];
    if rng.bool() { (pick(rng, &STRINGS), texts) } else { others[rng.usize(..others.len())] }
}

fn condition(rng: &mut Rng, depth: usize) -> String {
    let (column, literals) = comparable(rng);
    let (text, not) = (pick(rng, &STRINGS), pick(rng, &["", "", "NOT "]));
    let mut literal = || pick(rng, literals);
    let [a, b, c, d] = [literal(), literal(), literal(), literal()];
    match rng.u8(if depth == 0 { 4..16 } else { 0..16 }) {
        0..3 => {
            let operator = pick(rng, &["AND", "OR"]);
            format!("({} {operator} {})", condition(rng, depth - 1), condition(rng, depth - 1))
        }
        3 => format!("NOT ({})", condition(rng, depth - 1)),
        4..7 => format!("{column} {} {a}", pick(rng, &["=", "<>", "<", "<=", ">", ">="])),
        7 => format!("{column} {not}IN ({a}, {b}, {c}, {d})"),
        8 => format!("{column} {not}BETWEEN {a} AND {b}"),
        9 => format!("({column} IS {not}DISTINCT FROM {a})"),
        10 => format!("{} IS {not}NULL", pick(rng, &[column, "list"])),
        11 | 12 => {
            let patterns = [
                "%north%", "north%", "%1", "%", "_", "%k_y%", "%\\%%", "a\\_b%", "%\\\\%", "É%",
                "%o_l%", "gate 3%",
            ];
            format!("{text} {not}{} '{}'", pick(rng, &["LIKE", "ILIKE"]), pick(rng, &patterns))
        }
        13 => {
            let patterns = ["^n.*h$", "[0-9]$", "key|é", "o.l", "^.$", "\\bquay\\b", "(th){1,2}"];
            format!("{text} {} '{}'", pick(rng, &["~", "~*", "!~", "!~*"]), pick(rng, &patterns))
        }
        14 => {
            let function = pick(rng, &["contains", "starts_with", "ends_with", "regexp_like"]);
            format!("{function}({text}, '{}')", pick(rng, &["", "north", "%", "1"]))
        }
        _ => pick(
            rng,
            &[
                "flag",
                "length(text) > 6",
                "small < price",
                "text < viewed",
                "id % 7 = small",
                "'key' < large",
            ],
        )
        .into(),
    }
}

/// A query on the table `{t}`.
fn query(rng: &mut Rng) -> String {
    let (filter, column, text) = (condition(rng, 3), comparable(rng).0, pick(rng, &STRINGS));
    match rng.u8(..13) {
        0 => format!("SELECT * FROM {{t}} WHERE {filter}"),
        1 => format!("SELECT count(*), count({column}), min({text}), max(price) FROM {{t}} WHERE {filter}"),
        2 => format!("SELECT count(*), count({column}), min({text}), max({text}), min(big), max(day) FROM {{t}}"),
        3 => format!("SELECT {text}, count(*), sum(small) FROM {{t}} WHERE {filter} GROUP BY 1"),
        4 => {
            let order = pick(rng, &["ASC", "DESC", "ASC NULLS FIRST"]);
            format!("SELECT id, {column} AS key FROM {{t}} WHERE {filter} ORDER BY 2 {order}, 1 LIMIT 7")
        }
        5 => format!("SELECT count(*) FROM (SELECT {text} FROM {{t}} WHERE {filter} LIMIT 40 OFFSET 3)"),
        6 => format!(
            "SELECT a.id, a.{text}, b.id FROM {{t}} a JOIN (SELECT * FROM {{t}} WHERE id % 200 = 5 AND ({filter})) b
            ON a.{column} = b.{column}"
        ),
        7 => format!("SELECT {text}, count(*) FROM {{t}} WHERE {filter} GROUP BY 1"),
        8 => format!("SELECT large, bytes, text, count(*), count(7) FROM {{t}} WHERE {filter} GROUP BY 1, 2, 3"),
        9 => format!("SELECT count(DISTINCT {text}) FROM {{t}} WHERE id > {}", rng.usize(..ROWS)),
        _ => format!("SELECT id, {text} AS first, {column} AS second FROM {{t}} WHERE {filter}"),
    }
}

fn table_of(batch: &RecordBatch, group_rows: usize) -> Table {
    let options = Options::default().with_group_rows(group_rows);
    Table::from_batches(batch.schema(), [batch], &options).unwrap()
}

/// Registers `batch` as `parquet`, and as a table in a local `file`, in a `folder` of a store and in `memory`.
async fn register_all(
    batch: &RecordBatch,
    partitions: usize,
    local: &std::path::Path,
) -> SessionContext {
    let (context, store) = session(partitions);
    // Parquet's statistics leave out NaN, and DataFusion then skips rows that its own comparisons keep.
    let properties = WriterProperties::builder()
        .set_column_statistics_enabled("ratio".into(), EnabledStatistics::None);
    let mut parquet =
        ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    parquet.write(batch).unwrap();
    store.put(&"t.parquet".into(), parquet.into_inner().unwrap().into()).await.unwrap();
    context
        .register_parquet("parquet", "memory:///t.parquet", ParquetReadOptions::default())
        .await
        .unwrap();

    let file = local.join("t.gfsst");
    table_of(batch, 300).save(&file).unwrap();
    for (start, rows) in [(0, 250), (250, 0), (250, 650)] {
        let mut bytes = Vec::new();
        table_of(&batch.slice(start, rows), 400).write_to(&mut bytes).unwrap();
        store.put(&format!("folder/{rows}.gfsst").into(), bytes.into()).await.unwrap();
    }
    for (name, url) in [("file", file.to_str().unwrap()), ("folder", "memory:///folder/")] {
        context.register_table(name, gfsst_datafusion::open(&context, url).await.unwrap()).unwrap();
    }
    context.register_table("memory", Arc::new(MemoryTable::new(table_of(batch, 128)))).unwrap();
    context
}

/// `GFSST_SQL_SEEDS` asks for a longer run.
#[tokio::test(flavor = "multi_thread")]
async fn answers_equal_those_on_parquet() {
    let seeds = std::env::var("GFSST_SQL_SEEDS").map_or(4, |seeds| seeds.parse().unwrap());
    let (mut with_rows, mut pushed, mut all) = (0, 0, 0);
    for seed in 0..seeds {
        let (mut rng, local) = (Rng::with_seed(seed), tempfile::tempdir().unwrap());
        let context = register_all(&rows(&mut rng), 1 + seed as usize % 3, local.path()).await;
        for _ in 0..120 {
            let query = query(&mut rng);
            let expected = answer(&context, &query.replace("{t}", "parquet")).await;
            let sql = query.replace("{t}", pick(&mut rng, &["file", "folder", "memory"]));
            assert_eq!(answer(&context, &sql).await, expected, "seed {seed}: {sql}");
            with_rows += usize::from(!expected.is_empty());
            pushed +=
                usize::from(all % 4 == 0 && plan(&context, &sql).await.contains("gfsst, filter="));
            all += 1;
        }
    }
    assert!(with_rows > all / 2 && pushed > all / 8, "{with_rows} and {pushed} of {all}");
}
