# Compiles SOURCE once, and pairs the compiler's errors with the file's `error:` comments.

set(most_lines_per_error 40)
if(IS_WORDY)
  set(most_lines_per_error 65)
endif()

set(marker "// error: ")
if(GCC_12)
  set(marker "// error( with GCC 12)?: ")
endif()
file(STRINGS ${SOURCE} phrases REGEX "${marker}")
list(TRANSFORM phrases REPLACE "^ *${marker}" "")

list(TRANSFORM INCLUDES PREPEND -I)
separate_arguments(FLAGS)
set(ENV{LC_ALL} C)
execute_process(COMMAND ${COMPILER} ${FLAGS} -std=c++20 -fsyntax-only -w ${INCLUDES} ${SOURCE}
  ERROR_VARIABLE output)

# One list item per error, with its notes. Semicolons and brackets would upset the list.
string(REGEX REPLACE "[][;]" " " errors "${output}")
string(REPLACE ": error: " ";" errors "start${errors}")
list(POP_FRONT errors)

foreach(phrase IN LISTS phrases)
  set(found "")
  foreach(error IN LISTS errors)
    string(FIND "${error}" "${phrase}" position)
    if(position GREATER -1)
      set(found "${error}")
      break()
    endif()
  endforeach()
  if(NOT found)
    message(FATAL_ERROR "No error says '${phrase}':\n${output}")
  endif()
  list(REMOVE_ITEM errors "${found}")

  string(REGEX MATCHALL "\n" lines "${found}")
  list(LENGTH lines count)
  if(count GREATER most_lines_per_error)
    message(FATAL_ERROR "The error that says '${phrase}' takes ${count} lines:\n${found}")
  endif()
endforeach()

if(errors)
  message(FATAL_ERROR "Unexpected errors:\n${errors}")
endif()
