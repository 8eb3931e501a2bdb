#compdef isobar
# The program answers from its own commands' definitions.
local -a found
(( ${words[(i)--]} < CURRENT )) ||
  found=(${(f)"$($words[1] --complete ${words[2,CURRENT-1]} "${PREFIX:/--/-}" 2>/dev/null)"})
[[ $found != :hosts ]] || found=(${(f)"$($words[1] hosts --names 2>/dev/null)"})
compadd -a found || _files
