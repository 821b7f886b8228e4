if(TARGET takt::sqlite AND TARGET takt::postgres)
  takt_add_program(durable_replica replica.cpp)
  target_link_libraries(durable_replica PRIVATE takt::sqlite takt::postgres)
endif()
