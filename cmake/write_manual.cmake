# Has PROGRAM write its own manual pages into FOLDER.
file(REMOVE_RECURSE ${FOLDER})
file(MAKE_DIRECTORY ${FOLDER})
execute_process(COMMAND ${PROGRAM} --manual OUTPUT_FILE ${FOLDER}/isobar.1 COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${PROGRAM} --complete OUTPUT_VARIABLE commands COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^\n]+" commands "${commands}")
foreach(command IN LISTS commands)
  execute_process(COMMAND ${PROGRAM} --manual ${command} OUTPUT_FILE ${FOLDER}/isobar-${command}.1
                  COMMAND_ERROR_IS_FATAL ANY)
endforeach()
