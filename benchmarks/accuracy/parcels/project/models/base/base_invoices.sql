SELECT i.id AS invoice_id
     , i.shipment_id
     , currency
     , {{ from_cents('i.net_cents * fx.eur_rate') }} AS carriage
     , {{ from_cents('COALESCE(i.fuel_cents, 0) * fx.eur_rate') }} AS fuel
     , {{ from_cents('i.tax_cents * fx.eur_rate') }} AS tax
     , i.issued_on
     , i.settled_on
FROM {{ source('ops', 'invoices') }} AS i
JOIN {{ ref('fx_rates') }} AS fx USING (currency)
