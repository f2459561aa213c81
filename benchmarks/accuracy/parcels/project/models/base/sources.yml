sources:
  - name: ops
    tables:
      - name: shippers
      - name: depots
      - name: drivers
      - name: shipments
      - name: scans
      - name: invoices
      - name: claims
