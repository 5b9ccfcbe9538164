# One bus with four drives. Try it with no hardware: weft run machine.yml --simulate
buses:
  line1:
    interface: can0
    master:
      node_id: 1
      sync_period: 10000          # microseconds
      heartbeat_producer: 100     # milliseconds
    nodes:
      axis:
        node_id: 2-5
        dcf: drive.eds
        heartbeat_producer: 100   # the master notices if a drive dies
        heartbeat_consumer: true  # a drive notices if the master dies
        tpdo:
          1:
            cob_id: auto
            transmission: 1       # at every SYNC
            mapping:
              - {index: 0x6041}   # Statusword
              - {index: 0x6064}   # Position actual value
        rpdo:
          1:
            cob_id: auto
            transmission: 1
            mapping:
              - {index: 0x6040}   # Controlword
              - {index: 0x607A}   # Target position
