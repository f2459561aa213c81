version: 2

sources:
  - name: app
    schema: app
    tables:
      - name: clubs
      - name: members
      - name: member_tags
      - name: subscriptions
      - name: payments
      - name: visits
      - name: classes
      - name: bookings
