<!-- Written at every start: edits are lost. -->
<clickhouse>
  <!-- Users listed in this file would be ignored. -->
  <users_config>{{html .Dir}}/users.xml</users_config>

  <!-- A laptop runs other things too. -->
  <max_server_memory_usage_to_ram_ratio>0.6</max_server_memory_usage_to_ram_ratio>
  <mark_cache_size>268435456</mark_cache_size>
  <index_mark_cache_size>67108864</index_mark_cache_size>
  <uncompressed_cache_size>0</uncompressed_cache_size>
  <background_schedule_pool_size>16</background_schedule_pool_size>
  {{.Extra}}
</clickhouse>
