# Each trap is a few files of one dbt project, and a card. «old→new» is the pull request's edit, `$a` a name that is the
# trap's own, and `@a` a ref to it. `says` is the outcome that the card must get, and `truth` what real builds show.
# The source `raw.orders` has 100 rows: id, amount (id * 1.1), ratio (a float), status, code, ordered_on, doc (JSON).
doubled:
  a.sql: select id, amount «→* 2 »as amount from @orders
  card: select sum(amount) as revenue from $a
  says: {outcome: differs, rows_differing: 1, move: 1.0}
  truth: changes
some_rows:
  a.sql: select id, status, amount from @orders«→ where id > 10»
  card: select status, id, amount from $a
  says: {outcome: differs, rows_before: 100, rows_after: 90, rows_differing: 10}
  truth: changes
filter_that_no_row_meets:
  a.sql: select id, amount from @orders«→ where id > 0»
  b.sql: select count(*) as n from @a
  card: select n from $b
  says: {outcome: same}
  truth: same
moved_beside_the_card:
  a.sql: select id, status from @orders«→ where status <> 'open'»
  card: select count(*) from $a where status = 'paid'
  says: {outcome: same, rows_before: 1}
  truth: same
values_swapped_between_rows:
  a.sql: select id, «id→101 - id» as place from @orders
  card: select id, place from $a
  says: {outcome: differs, rows_differing: 100}
  truth: changes
values_swapped_between_columns:
  a.sql: select «id as x, 101 - id + id % 2 as y→101 - id + id % 2 as x, id as y» from @orders where id < 40
  card: select x, y from $a
  says: {outcome: differs}
  truth: changes
null_becomes_zero:
  a.sql: select id, «nullif(id % 2, 0)→id % 2» as n, cast(ordered_on as timestamp) as ordered_at from @orders
  card: select * from $a
  says: {outcome: differs, rows_differing: 50}
  truth: changes
only_copies_differ:
  a.sql: select case when id «< 50→< 60» then 'x' end as kind from @orders
  card: select kind from $a
  says: {outcome: differs, rows_differing: 10}
  truth: changes
sign_flipped:
  a.sql: select id, «→-»amount as amount from @orders
  card: select * from $a
  says: {outcome: differs, move: -2.0}
  truth: changes
null_becomes_empty_text:
  a.sql: select id, «code→coalesce(code, '')» as code from @orders
  card: select * from $a
  says: {outcome: differs, rows_differing: 10}
  truth: changes
case_of_text:
  a.sql: select id, «status→upper(status)» as status from @orders
  card: select status from $a
  says: {outcome: differs}
  truth: changes
case_under_a_collation:
  only: duckdb
  a.sql: select id, («status→upper(status)») collate nocase as status from @orders
  card: select status from $a
  says: {outcome: differs}
  truth: changes
float_noise:
  a.sql: select id, «ratio * 3 / 7→ratio / 7 * 3» as share from @orders
  card: select id, share from $a
  says: {outcome: same}
  truth: same
float_noise_magnified:
  a.sql: select id, «ratio * 3 / 7→ratio / 7 * 3» as share, ratio from @orders
  card: select count(*) from $a where share = ratio * 3 / 7
  says: {outcome: differs}
  truth: changes
not_a_number:
  a.sql: select id, «ratio→case when id = 5 then cast('NaN' as double precision) else ratio end» as ratio from @orders
  card: select id, ratio from $a
  says: {outcome: differs, rows_differing: 1}
  truth: changes
wider_type_same_values:
  a.sql: select cast(id as «integer→numeric(12, 2)») as n from @orders
  card: select n from $a
  says: {outcome: same}
  truth: same
number_becomes_text:
  a.sql: select cast(id as «integer→text») as n from @orders
  card: select n from $a
  says: {outcome: differs, reason: "`n` changes from integer to"}
  truth: changes
lost_column:
  a.sql: select id«, status→» from @orders
  card: select * from $a
  says: {outcome: differs, reason: it loses `status`}
  truth: changes
json_and_arrays:
  a.sql: select id, doc, array[id, «1→2»] as pair, id > 3 as is_late from @orders
  card: select doc, pair, is_late from $a order by id limit 5
  says: {outcome: differs, rows_differing: 5}
  truth: changes
repeated_and_odd_names:
  a.sql: select id, amount«→ + 1» as amount from @orders
  card: select min(amount), min(id), 1 + 1, min(id) as "Odd ""name""; %s" from $a; -- the end
  says: {outcome: differs}
  truth: changes
subquery_without_a_name:
  a.sql: select id from @orders«→ where id < 100»
  card: select (select min(id) from $a)
  says: {outcome: same}
  truth: same
qualified_columns_and_a_cte_of_the_same_name:
  a.sql: select id, amount«→ + 1» as amount from @orders
  card: with $a as (select analytics.$a.amount from analytics.$a) select sum($a.amount) as total from $a
  says: {outcome: differs}
  truth: changes
ties_under_a_limit:
  a.sql: select id, status from @orders«→ where id < 100 order by id desc»
  card: select status, id from $a order by status limit 3
  says: {outcome: same, rows_before: 3}
no_rows:
  a.sql: select id from @orders«→ where id > 3»
  card: select id from $a where id < 0
  says: {outcome: empty}
  truth: same
count_of_an_empty_model:
  a.sql: select id from @orders where id < «0→-1»
  card: select count(*) from $a
  says: {outcome: not_measured, reason: has no rows on either side}
  truth: same
incremental_that_is_up_to_date:
  a.sql: |
    {{ config(materialized='incremental') }}
    select id, amount«→ * 2» as amount from @orders
    {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}
  card: select id, amount from $a
  says: {outcome: differs, rows_differing: 100, full_refresh: true}
  truth: changes
incremental_downstream:
  a.sql: select id, amount«→ * 2» as amount from @orders
  b.sql: |
    {{ config(materialized='incremental') }}
    select id, amount from @a
    {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}
  card: select sum(amount) from $b
  says: {outcome: differs, move: 1.0, full_refresh: true}
  truth: changes
incremental_branch:
  a.sql: |
    {{ config(materialized='incremental') }}
    select id from @orders
    {% if is_incremental() %} where id «>→>=» (select max(id) from {{ this }}) {% endif %}
  card: select count(*) from $a
  says: {outcome: not_measured, reason: incremental branch}
never_refreshed:
  a.sql: |
    {{ config(materialized='incremental', full_refresh=false) }}
    select id from @orders where id > «0→-1»
    {% if is_incremental() %} and id > (select max(id) from {{ this }}) {% endif %}
  card: select count(*) from $a
  says: {outcome: not_measured, reason: never refreshed in full}
unique_key:
  a.sql: |
    {{ config(materialized='incremental', unique_key='«id→status»') }}
    select id, status from @orders
  card: select count(*) from $a
  says: {outcome: not_measured, reason: recomputing cannot show}
contract_that_rounds:
  only: postgres
  a.sql: select id, amount from @orders
  schema.yml: |
    models:
      - name: $a
        config: {contract: {enforced: true}}
        columns: [{name: id, data_type: integer}, {name: amount, data_type: "numeric(16, «2→0»)"}]
  card: select id, amount from $a
  says: {outcome: differs, rows_differing: 90}
  truth: changes
time_of_the_run:
  a.sql: select id, '{{ run_started_at }}' as loaded_at from @orders«→ where id > 0»
  card: select count(*) from $a
  says: {outcome: not_measured, reason: time of the run}
time_of_the_run_downstream:
  a.sql: select id, status from @orders«→ where id > 1»
  b.sql: select id, '{{ run_started_at }}' as loaded_at from @a
  card: select count(distinct loaded_at) from $b
  says: {outcome: same}
  truth: same
clock:
  a.sql: select id from @orders where ordered_on < current_date - «30→31»
  card: select count(*) from $a
  says: {outcome: not_measured, reason: reads the clock}
target_branch:
  a.sql: select id from @orders where id > «1→2» {% if target.name != 'prod' %} and id > 90 {% endif %}
  card: select count(*) as n from $a
  says: {outcome: differs, move: -0.0101}
  truth: changes
cast_of_rows_that_a_join_removes:
  a.sql: |
    select o.id, o.code from @orders o join (select id from @orders where id % 10 > «1→2») kept on kept.id = o.id
  card: select count(*) from $a where cast(code as integer) > 5
  says: {outcome: differs}
  truth: changes
division_by_zero_that_no_card_reads:
  only: postgres
  a.sql: select id, 100 / (id«→ - 7») as share from @orders
  card: select count(*) from $a
  says: {outcome: not_measured, reason: "which fails"}
  breaks: a
refused_without_running:
  a.sql: select id«→, sum(id) over (order by id rows between 1 following and 1 preceding) + ordered_on * ordered_on as odd» from @orders
  card: select count(*) from $a
  says: {outcome: not_measured, reason: "which fails"}
  breaks: a
retyped_and_fails_on_the_data:
  a.sql: select id, «code→cast(code as integer)» as code from @orders
  card: select count(code) from $a
  says: {outcome: not_measured, reason: "which fails"}
  breaks: a
fails_downstream_on_the_data:
  a.sql: select id, code from @orders« where id % 10 > 1→»
  b.sql: select id, cast(code as integer) as number from @a
  card: select sum(number) from $b
  says: {outcome: not_measured, reason: "which fails"}
  breaks: b
card_fails_on_the_data:
  a.sql: select id, code from @orders« where id % 10 > 1→»
  card: select sum(cast(code as integer)) from $a
  says: {outcome: fails, reason: a value cannot be converted}
  truth: breaks
card_fails_already:
  a.sql: select id, code from @orders«→ where id > 3»
  card: select sum(cast(code as integer)) from $a
  says: {outcome: not_measured, reason: production's SQL does not run here}
seed_value:
  a.csv: "id,price,label\n1,«5→6»,it's\n2,7.5,null\n"
  card: select id, price, label from $a
  says: {outcome: differs, rows_differing: 1, move: 0.08}
  truth: changes
seed_as_dbt_reads_it:
  a.csv: "id,code,label,since,is_open\n1,«7→007»,«→null»,2025-01-01,«true→TRUE»\n2,8,a\\b,2025-01-02,false\n"
  card: select * from $a
  says: {outcome: same}
  truth: same
seed_with_declared_types:
  a.csv: "id,code\n1,«7→007»\n"
  schema.yml: "seeds: [{name: $a, config: {column_types: {code: text}}}]"
  card: select * from $a
  says: {outcome: differs}
  truth: changes
ephemeral:
  a.sql: "{{ config(materialized='ephemeral') }} select id, amount«→ + 1» as amount from @orders"
  b.sql: with inner_rows as (select * from @a) select * from inner_rows
  card: select sum(amount) from $b
  says: {outcome: differs}
  truth: changes
new_model:
  a.sql: «→select id, id % 2 as is_odd from @orders»
  b.sql: select id from «@orders→@a where is_odd = 1»
  card: select count(*) as n from $b
  says: {outcome: differs, move: -0.5}
  truth: changes
column_order_under_a_union:
  a.sql: select «id, id + 1 as other→id + 1 as other, id» from @orders
  b.sql: select * from @a
  c.sql: select 0 as x, 0 as y union all select * from @b
  card: select sum(x) from $c
  says: {outcome: differs}
  truth: changes
behind_a_snapshot:
  a.sql: select id, «status→upper(status)» as status from @orders
  b.snapshot: "{{ config(unique_key='id', strategy='check', check_cols=['status']) }} select * from @a"
  card: select count(*) from $b
  says: {outcome: not_measured, reason: is a snapshot}
  truth: changes
behind_a_snapshot_whose_input_is_the_same:
  a.sql: select id, «status→lower(status)» as status from @orders
  b.snapshot: "{{ config(unique_key='id', strategy='check', check_cols=['status']) }} select * from @a"
  card: select count(*) from $b
  says: {outcome: same}
  truth: same
hook_that_deletes:
  a.sql: |
    {{ config(post_hook="delete from {{ this }} where amount > 55") }}
    select id, amount«→ * 2» as amount from @orders
  card: select count(*) as n from $a
  says: {outcome: differs, move: -0.5}
  truth: changes
hook_that_updates:
  a.sql: |
    {{ config(post_hook="update {{ this }} set is_large = amount > 55") }}
    select id, amount«→ * 2» as amount, false as is_large from @orders
  card: select count(*) from $a where is_large
  says: {outcome: differs, move: 0.5}
  truth: changes
update_hides_the_edit:
  a.sql: |
    {{ config(post_hook="update {{ this }} set code = 'a,  b' where status = 'open'") }}
    select id, status, «code→case when status = 'paid' then code end» as code from @orders
  card: select id, code from $a
  says: {outcome: same}
  truth: same
update_skips_a_null_condition:
  a.sql: |
    {{ config(post_hook="update {{ this }} set n = 0 where code <> ''") }}
    select id, code, id«→ + 1» as n from @orders
  card: select id, n from $a
  says: {outcome: differs, rows_differing: 10}
  truth: changes
update_rounds_to_an_integer:
  a.sql: |
    {{ config(post_hook="update {{ this }} set n = ratio") }}
    select id, 0 as n, cast(id + «0.1→0.2» as double precision) as ratio from @orders
  card: select sum(n) as n from $a
  says: {outcome: same}
  truth: same
update_rounds_to_the_new_scale:
  a.sql: |
    {{ config(post_hook="update {{ this }} set n = 1.25 where id > 0") }}
    select id, cast(0 as numeric(10, «2→1»)) as n from @orders
  card: select sum(n) as n from $a
  says: {outcome: differs, move: 0.04}
  truth: changes
update_of_an_unsized_number:
  a.sql: |
    {{ config(post_hook="update {{ this }} set n = n + 0.25") }}
    select id, amount * «1→2» as n from @orders where id = 10
  card: select sum(n) as n from $a
  says: {outcome: differs, move: 0.9778}
  truth: changes
update_reads_the_old_row:
  a.sql: |
    {{ config(post_hook="update {{ this }} set x = y, y = x where id > 0 and x > 0") }}
    select id, id«→ * 2» as x, 1 as y from @orders
  card: select sum(y) as y from $a
  says: {outcome: differs, move: 1.0}
  truth: changes
update_then_delete:
  a.sql: |
    {{ config(post_hook=["update {{ this }} set n = n * 2", "delete from {{ this }} where n > 100"]) }}
    select id«→ * 2» as n from @orders
  card: select count(*) as n from $a
  says: {outcome: differs, move: -0.5}
  truth: changes
update_with_a_subquery:
  a.sql: |
    {{ config(post_hook="update {{ this }} set n = (select max(id) from raw.orders) where n > 50") }}
    select id«→ * 2» as n from @orders
  card: select sum(n) as n from $a
  says: {outcome: not_measured, reason: hook}
  truth: changes
update_from_another_table:
  a.sql: |
    {{ config(post_hook="update {{ this }} set n = one from raw.outside_view where n > 50") }}
    select id«→ * 2» as n from @orders
  card: select sum(n) as n from $a
  says: {outcome: not_measured, reason: hook}
  truth: changes
update_of_a_sized_text:
  only: postgres
  a.sql: |
    {{ config(post_hook="update {{ this }} set s = 'ab   ' where id > 50") }}
    select id«→ * 2» as id, cast('a' as varchar(3)) as s from @orders
  card: select s from $a
  says: {outcome: not_measured, reason: not known in full}
  truth: changes
update_behind_the_edit:
  a.sql: select id, «status→upper(status)» as status from @orders
  b.sql: |
    {{ config(post_hook="UPDATE {{ this }} SET ID = null WHERE status = 'paid';") }}
    select id, status from @a
  card: select count(id) as n from $b
  says: {outcome: differs, move: 1.0}
  truth: changes
edited_hook:
  a.sql: |
    {{ config(post_hook="delete from {{ this }} where id > «500→600»") }}
    select id from @orders
  card: select count(*) from $a
  says: {outcome: not_measured, reason: recomputing cannot show}
columns_listed_while_compiling:
  a.sql: select id, «status→status as state» from @orders
  b.sql: |
    select {% for column in adapter.get_columns_in_relation(ref('$a')) %}{{ column.name }}, {% endfor %} 1 as one from @a
  card: select * from $b
  says: {outcome: not_measured, reason: compiled from the columns}
  truth: changes
random_values:
  a.sql: select id, random() as luck from @orders«→ where id > 0»
  card: select id, luck from $a
  says: {outcome: not_measured, reason: differs from run to run}
random_values_that_the_card_leaves_out:
  a.sql: select id, random() as luck from @orders«→ where id > 50»
  card: select count(*) as n from $a
  says: {outcome: differs, move: -0.5}
  truth: changes
filter_that_the_default_view_leaves_out:
  a.sql: select id, «status→upper(status)» as status from @orders
  card: select count(*) from $a [[where status = 'paid']]
  says: {outcome: not_measured, reason: "filtered by `status`"}
view_outside_dbt:
  a.sql: select id from @orders«→ where id < 50»
  card: select min(id), (select count(*) from raw.outside_view) from $a
  says: {outcome: not_measured, reason: may be a view}
view_that_a_hook_makes:
  a.sql: |
    {{ config(post_hook="create or replace view {{ this.schema }}.shown_by_hook as select * from {{ this }}") }}
    select id from @orders«→ where id <= 50»
  card: select count(*) as n from analytics.shown_by_hook
  says: {outcome: differs, move: -0.5}
  truth: changes
card_that_writes:
  only: postgres
  a.sql: select id from @orders«→ where id < 50»
  card: select count(*) from $a
  compiles_to: with gone as (delete from raw.orders returning id) select count(*) from $a
  says: {outcome: not_measured, reason: not a plain SELECT}
card_of_two_statements:
  a.sql: select id from @orders«→ where id < 50»
  card: select count(*) from $a
  compiles_to: select count(*) from $a; drop table raw.orders
  says: {outcome: not_measured, reason: not a single query}
test_that_will_fail:
  a.sql: select «id→id % 90» as id from @orders
  schema.yml: "models: [{name: $a, columns: [{name: id, data_tests: [unique, not_null]}]}]"
  card: select count(distinct id) from $a
  says: {outcome: differs}
  tests: {unique: [fails, 0, 10], not_null: [same, 0, 0]}
test_that_only_warns:
  a.sql: select «id→id % 90» as id from @orders
  schema.yml: |
    models:
      - name: $a
        columns:
          - name: id
            data_tests:
              - unique: {config: {severity: warn}}
              - accepted_values: {arguments: {values: [1], quote: false}, config: {error_if: "> 100"}}
  card: select count(distinct id) from $a
  says: {outcome: differs}
  tests: {unique: [differs, 0, 10], accepted_values: [differs, 99, 89]}
