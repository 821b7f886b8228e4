foreach(name IN ITEMS timeline idle_timeout chat_server reconnect virtual_time producer_consumer)
  takt_add_program(${name} ${name}.cpp)
endforeach()

if(TARGET takt::calendar)
  takt_add_program(daily_job daily_job.cpp)
  target_link_libraries(daily_job PRIVATE takt::calendar)
endif()
