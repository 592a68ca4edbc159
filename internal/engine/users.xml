<!-- Written at every start: edits are lost. -->
<clickhouse>
  <profiles>
    <default/>
    <!-- The engine logs in to itself as default, with no password, and takes the only session. -->
    <engine>
      <max_sessions_for_user>1</max_sessions_for_user>
    </engine>
    <reader>
      <readonly>1</readonly>
      <max_execution_time>60</max_execution_time>
      <constraints>
        <max_execution_time><changeable_in_readonly/></max_execution_time>
      </constraints>
    </reader>
  </profiles>
  <users>
    <default>
      <password/>
      <profile>engine</profile>
      <networks><ip>127.0.0.1</ip><ip>::1</ip></networks>
      <grants>
        <query>GRANT SYSTEM LISTEN, CREATE TEMPORARY TABLE ON *.*</query>
        <query>GRANT READ ON FILE</query>
      </grants>
    </default>
    <{{.Owner}}>
      <password_sha256_hex>{{.OwnerHash}}</password_sha256_hex>
      <profile>default</profile>
      <networks><ip>127.0.0.1</ip></networks>
    </{{.Owner}}>
    <{{.Reader}}>
      <password_sha256_hex>{{.ReaderHash}}</password_sha256_hex>
      <profile>reader</profile>
      <networks><ip>127.0.0.1</ip></networks>
      <grants>
        <query>GRANT SELECT ON {{.Database}}*.*</query>
      </grants>
    </{{.Reader}}>
  </users>
</clickhouse>
