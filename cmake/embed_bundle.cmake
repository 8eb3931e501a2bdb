# Writes the script and the style in FOLDER as C++ strings.
file(READ ${FOLDER}/main.js script)
file(READ ${FOLDER}/style.css style)
file(WRITE ${FOLDER}/bundle.inc "constexpr auto bundled_script = R\"bundle(${script})bundle\"sv;
constexpr auto bundled_style = R\"bundle(${style})bundle\"sv;
")
