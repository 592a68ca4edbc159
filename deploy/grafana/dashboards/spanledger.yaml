apiVersion: 1
providers:
  - name: Spanledger
    folder: Spanledger
    type: file
    options:
      path: /usr/share/spanledger/dashboards
