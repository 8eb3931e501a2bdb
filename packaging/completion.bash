# shellcheck shell=bash
# The program answers from its own commands' definitions.
_isobar() {
  local typed=${COMP_WORDS[COMP_CWORD]} found
  [[ " ${COMP_WORDS[*]:1:COMP_CWORD-1} " != *" -- "* ]] || return 0
  [[ $typed != -- ]] || typed=-
  found=$("$1" --complete "${COMP_WORDS[@]:1:COMP_CWORD-1}" "$typed" 2>/dev/null)
  [[ $found != :hosts ]] || found=$("$1" hosts --names 2>/dev/null)
  mapfile -t COMPREPLY < <(compgen -W "$found" -- "${COMP_WORDS[COMP_CWORD]}")
}
complete -o default -F _isobar isobar
