#!/usr/bin/env bash
# Runs the five reference jobs on small data in a scratch store, and fails if a result is wrong.
# Usage: demo.sh FOLDER-OF-THE-ROWMILL-COMMAND
set -euo pipefail

PATH=$(realpath "$1"):$PATH
samples=$(realpath "$(dirname "$0")/../tests/data/rcfile")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset ROWMILL_DATA ROWMILL_CONNECT
export LC_ALL=C
exec 2>&1

heading() { printf '\n== %s\n' "$1"; }

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

# Standard input, with a tab for each |.
tabbed() { tr '|' '\t'; }

write_file() {
  tabbed >"$1"
  show cat "$1"
}

# Shows the table, which must hold exactly the cells on standard input.
expect() {
  tabbed >expected.tsv
  printf '\n$ rowmill scan %s\n' "$1"
  rowmill scan "$1" --format tsv >found.tsv
  awk 'NR <= 6; END { if (NR > 6) print "... and " NR - 6 " more" }' found.tsv
  if ! diff --unified expected.tsv found.tsv; then
    echo "demo: $1 is wrong"
    exit 1
  fi
}

heading "order-totals: what each user spent in 2018"
write_file orders.tsv <<'END'
1:20181010153020100|2500.0|p20|1
2:20180510121011233 |199.0|连衣裙|1
3:20180612111111111|999.9|小天鹅洗衣机|1
1:20181212011011111|200.0|搓衣板|1
1:20190206101010101|10.0|钢丝球|1
2:20180306101010101|9.9|丝袜|1
END
show rowmill import t_order orders.tsv --columns ROW,cf1:money=double,cf1:product,cf1:count=int
show rowmill run order-totals --input table:t_order --output table:t_result
expect t_result <<'END'
1:2018|cf1:total|2700
2:2018|cf1:total|208.9
3:2018|cf1:total|999.9
END

heading "wordcount: how often each word occurs in a text"
write_file words.txt <<'END'
the mill turns
the rows turn the mill
END
show rowmill run wordcount --input text:words.txt --output table:wc
expect wc <<'END'
mill|cf:count|2
rows|cf:count|1
the|cf:count|3
turn|cf:count|1
turns|cf:count|1
END

heading "column-count: how many articles each source has"
write_file articles.tsv <<'END'
a1|daily.news|River rises
a2|weekly.news|Mill reopens
a3|daily.news|River falls
a4||No source given
END
show rowmill import article articles.tsv --columns ROW,column:source,column:title
show rowmill run column-count --input table:article --output table:analyze_result
expect analyze_result <<'END'
daily.news|column:count|2
weekly.news|column:count|1
END

heading "url-count: visits to each URL, from a Snappy-compressed Hive RCFile of 600 visits"
cp "$samples/snappy.rc" visits.rc
show rowmill run url-count --input rcfile:visits.rc --output table:urlcount --reducers 3
cut -f 5 "$samples/visits.tsv" | grep '^http' | sort | uniq -c | awk '{ print $2 "|type:count|" $1 }' |
  expect urlcount

heading "invert: an index from names to rows"
write_file people.tsv <<'END'
u1|Ann|31
u2|Bob|25
u3|Ann|40
END
show rowmill import people people.tsv --columns ROW,info:name,info:age=int
show rowmill run invert --input table:people --output table:by_name
expect by_name <<'END'
Ann|info:name|u1
Ann|info:name.2|u3
Bob|info:name|u2
END

printf '\nAll five results are right.\n'
