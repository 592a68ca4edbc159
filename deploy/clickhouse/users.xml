<!-- The image keeps its default user to the container itself. -->
<clickhouse>
  <profiles>
    <grafana>
      <readonly>1</readonly>
      <max_execution_time>60</max_execution_time>
      <constraints>
        <!-- Grafana's plugin sets this on every query. -->
        <max_execution_time><changeable_in_readonly/></max_execution_time>
      </constraints>
    </grafana>
  </profiles>
  <users>
    <writer>
      <password from_env="CLICKHOUSE_WRITER_PASSWORD"/>
      <profile>default</profile>
      <networks><ip>::/0</ip></networks>
    </writer>
    <grafana>
      <password from_env="CLICKHOUSE_READER_PASSWORD"/>
      <profile>grafana</profile>
      <networks><ip>::/0</ip></networks>
      <grants>
        <query>GRANT SELECT ON spanledger.*</query>
      </grants>
    </grafana>
  </users>
</clickhouse>
