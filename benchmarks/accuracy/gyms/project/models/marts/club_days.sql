{{ config(indexes=[{'columns': ['club_id', 'visit_date'], 'unique': true}]) }}

select
    club_id,
    visit_date,
    count(*) as visits,
    count(distinct member_id) as visitors,
    sum(case when minutes >= {{ var('long_visit_minutes') }} then 1 else 0 end) as long_visits,
    round(avg(minutes), 1) as avg_minutes
from {{ ref('fct_visits') }}
group by club_id, visit_date
