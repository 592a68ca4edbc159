apiVersion: 1
datasources:
  - name: Spanledger
    uid: spanledger
    type: grafana-clickhouse-datasource
    isDefault: true
    jsonData:
      host: clickhouse
      port: 9000
      protocol: native
      username: grafana
      defaultDatabase: spanledger
    secureJsonData:
      password: $CLICKHOUSE_READER_PASSWORD
