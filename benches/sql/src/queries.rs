//! The queries. Each has an order that leaves no ties, so that both formats must give the same rows.

/// What a query counts towards.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// It filters or groups by strings, and is part of the geometric mean.
    Strings,
    /// It reads no strings.
    Numbers,
}

pub struct Query {
    pub name: &'static str,
    pub kind: Kind,
    pub sql: &'static str,
}

const fn strings(name: &'static str, sql: &'static str) -> Query {
    Query { name, kind: Kind::Strings, sql }
}

const fn numbers(name: &'static str, sql: &'static str) -> Query {
    Query { name, kind: Kind::Numbers, sql }
}

/// Queries of TPC-H with its validation parameters, and others on its `lineitem`.
pub const TPCH: &[Query] = &[
    strings(
        "q1",
        "SELECT l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice),
            sum(l_extendedprice * (1 - l_discount)), sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)),
            avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
        FROM lineitem WHERE l_shipdate <= DATE '1998-09-02' GROUP BY 1, 2 ORDER BY 1, 2",
    ),
    strings(
        "q12",
        "SELECT l_shipmode,
            sum(CASE WHEN o_orderpriority = '1-URGENT' OR o_orderpriority = '2-HIGH' THEN 1 ELSE 0 END),
            sum(CASE WHEN o_orderpriority <> '1-URGENT' AND o_orderpriority <> '2-HIGH' THEN 1 ELSE 0 END)
        FROM lineitem JOIN orders ON l_orderkey = o_orderkey
        WHERE l_shipmode IN ('MAIL', 'SHIP') AND l_commitdate < l_receiptdate AND l_shipdate < l_commitdate
            AND l_receiptdate >= DATE '1994-01-01' AND l_receiptdate < DATE '1995-01-01'
        GROUP BY 1 ORDER BY 1",
    ),
    strings(
        "q13",
        "SELECT orders, count(*) FROM (
            SELECT c_custkey, count(o_orderkey) AS orders
            FROM customer LEFT JOIN orders ON c_custkey = o_custkey AND o_comment NOT LIKE '%special%requests%'
            GROUP BY 1)
        GROUP BY 1 ORDER BY 2 DESC, 1 DESC",
    ),
    strings(
        "q16",
        "SELECT p_brand, p_type, p_size, count(DISTINCT ps_suppkey) FROM partsupp, part
        WHERE p_partkey = ps_partkey AND p_brand <> 'Brand#45' AND p_type NOT LIKE 'MEDIUM POLISHED%'
            AND p_size IN (49, 14, 23, 45, 19, 3, 36, 9)
            AND ps_suppkey NOT IN (SELECT s_suppkey FROM supplier WHERE s_comment LIKE '%Customer%Complaints%')
        GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1, 2, 3",
    ),
    strings(
        "q19",
        "SELECT sum(l_extendedprice * (1 - l_discount)) FROM lineitem, part
        WHERE p_partkey = l_partkey AND l_shipmode IN ('AIR', 'AIR REG') AND l_shipinstruct = 'DELIVER IN PERSON'
            AND (p_brand = 'Brand#12' AND p_container IN ('SM CASE', 'SM BOX', 'SM PACK', 'SM PKG')
                    AND l_quantity BETWEEN 1 AND 11 AND p_size BETWEEN 1 AND 5
                OR p_brand = 'Brand#23' AND p_container IN ('MED BAG', 'MED BOX', 'MED PKG', 'MED PACK')
                    AND l_quantity BETWEEN 10 AND 20 AND p_size BETWEEN 1 AND 10
                OR p_brand = 'Brand#34' AND p_container IN ('LG CASE', 'LG BOX', 'LG PACK', 'LG PKG')
                    AND l_quantity BETWEEN 20 AND 30 AND p_size BETWEEN 1 AND 15)",
    ),
    strings("like", "SELECT count(*) FROM lineitem WHERE l_comment LIKE '%express%'"),
    strings(
        "like-rows",
        "SELECT l_orderkey, l_linenumber, l_comment FROM lineitem
        WHERE l_comment ILIKE '%SPECIAL%REQUESTS%' ORDER BY 1, 2",
    ),
    strings("regex", "SELECT count(*) FROM lineitem WHERE l_comment ~ 'final (deposits|ideas) [a-m]'"),
    strings(
        "two-filters",
        "SELECT sum(l_extendedprice) FROM lineitem WHERE l_shipmode = 'AIR' AND l_comment LIKE '%ironic%'",
    ),
    strings(
        "group",
        "SELECT l_shipmode, l_shipinstruct, count(*) FROM lineitem GROUP BY 1, 2 ORDER BY 1, 2",
    ),
    numbers(
        "q6",
        "SELECT sum(l_extendedprice * l_discount) FROM lineitem
        WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01'
            AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24",
    ),
    numbers("sums", "SELECT sum(l_quantity), sum(l_extendedprice), sum(l_partkey) FROM lineitem"),
];

/// The columns of ClickBench's `hits` that [`CLICKBENCH`] reads.
pub const HITS_COLUMNS: [&str; 4] = ["URL", "Title", "Referer", "SearchPhrase"];

/// ClickBench's queries on those columns, by their numbers from 0. Q22 lacks its count of distinct users.
pub const CLICKBENCH: &[Query] = &[
    strings("cb5", "SELECT count(DISTINCT SearchPhrase) FROM hits"),
    strings(
        "cb12",
        "SELECT SearchPhrase, count(*) FROM hits WHERE SearchPhrase <> '' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10",
    ),
    strings("cb20", "SELECT count(*) FROM hits WHERE URL LIKE '%google%'"),
    strings(
        "cb21",
        "SELECT SearchPhrase, min(URL), count(*) FROM hits WHERE URL LIKE '%google%' AND SearchPhrase <> ''
        GROUP BY 1 ORDER BY 3 DESC, 1 LIMIT 10",
    ),
    strings(
        "cb22",
        "SELECT SearchPhrase, min(URL), min(Title), count(*) FROM hits
        WHERE Title LIKE '%Google%' AND URL NOT LIKE '%.google.%' AND SearchPhrase <> ''
        GROUP BY 1 ORDER BY 4 DESC, 1 LIMIT 10",
    ),
    strings("cb25", "SELECT SearchPhrase FROM hits WHERE SearchPhrase <> '' ORDER BY 1 LIMIT 10"),
    strings(
        "cb28",
        r"SELECT regexp_replace(Referer, '^https?://(?:www\.)?([^/]+)/.*$', '\1'), avg(length(Referer)),
            count(*), min(Referer)
        FROM hits WHERE Referer <> '' GROUP BY 1 HAVING count(*) > 100000 ORDER BY 2 DESC, 1 LIMIT 25",
    ),
    strings("cb33", "SELECT URL, count(*) FROM hits GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10"),
    strings("cb34", "SELECT 1, URL, count(*) FROM hits GROUP BY 1, 2 ORDER BY 3 DESC, 2 LIMIT 10"),
];
