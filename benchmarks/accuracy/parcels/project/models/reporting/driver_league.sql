{{ config(post_hook="UPDATE {{ this }} SET full_name = 'withheld' WHERE contract = 'agency'") }}
SELECT driver_id
     , full_name
     , contract
     , SUM(stops) AS stops
     , SUM(drops) AS drops
     , RANK() OVER peers AS place
FROM {{ ref('driver_days') }}
GROUP BY driver_id, full_name, contract
WINDOW peers AS (PARTITION BY contract ORDER BY SUM(drops) DESC)
