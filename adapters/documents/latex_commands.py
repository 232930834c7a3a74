"""The commands of LaTeX and its usual packages: their arguments, and which of those are text.

Arguments are written as pylatexenc does: `*` a star, `[` an optional one, `{` a required one.
"""

from collections.abc import Iterable
from typing import Any

from pylatexenc import latexwalker
from pylatexenc.macrospec import EnvironmentSpec, MacroSpec


def _by_name(names: dict[str, str]) -> dict[str, str]:
    return {name: arguments for arguments, row in names.items() for name in row.split()}


SECTIONS = ("chapter", "section", "subsection", "subsubsection", "paragraph", "subparagraph")
# They show nothing: layout, notes to the authors, and struck text.
SILENT = _by_name(
    {
        "": "centering raggedright raggedleft noindent indent newpage clearpage cleardoublepage maketitle titlepage "
        "tableofcontents listoffigures listoftables smallskip medskip bigskip hfill vfill hfil vfil relax protect "
        "tiny scriptsize footnotesize small normalsize large Large LARGE huge Huge bf it em rm sf tt sc sl bfseries "
        "itshape rmfamily sffamily ttfamily scshape slshape upshape mdseries normalfont selectfont boldmath sloppy "
        "makeatletter makeatother frontmatter mainmatter backmatter qed qedhere hline endhead endfirsthead "
        "endfoot endlastfoot nonumber notag allowbreak nobreak unskip ignorespaces leavevmode strut arraybackslash "
        "onecolumn FloatBarrier balance pause begingroup endgroup printindex makeindex phantomsection - / @ "
        "today IEEEpeerreviewmaketitle onehalfspacing doublespacing singlespacing",
        "[": "toprule midrule bottomrule addlinespace pagebreak nopagebreak footnotemark",
        "{": "sout xout st cancel index pagestyle thispagestyle pagenumbering bibliographystyle nocite cline hhline "
        "phantom hphantom vphantom orcidID inst authorrunning titlerunning theoremstyle graphicspath hypersetup "
        "noalign linespread selectlanguage hyphenation lstset IEEEauthorrefmark markright",
        "[{": "documentclass usepackage RequirePackage todo deleted color rowcolor cellcolor "
        "captionsetup marginpar cmidrule",
        "*{": "vspace",
        "{{": "setlength addtolength fontsize markboth",
        "[{{": "rule",
        "{{{": "addcontentsline specialrule",
        "[{{{": "definecolor",
        "*{[[{{": "newenvironment renewenvironment",
    }
)
# They show their last argument.
WRAPPERS = _by_name(
    {
        "{": "emph textbf textit textsc textsf textsl textrm textup textmd textnormal texttt text mbox hbox fbox "
        "underline uline ul hl textsubscript centerline num email IEEEauthorblockN IEEEauthorblockA",
        "[{": "makecell thead shortstack added hyperref institute affiliation affil address",
        "[[{": "makebox framebox subfloat subfigure",
        "[{{": "textcolor colorbox rotatebox foreignlanguage",
        "{[{": "scalebox",
        "{[[{": "raisebox",
        "{{": "href adjustbox",
        "[[[{{": "parbox",
        "*{{{": "resizebox",
        "{{{": "multicolumn",
        "[{[{[{": "multirow",
    }
)
# Those that pylatexenc has no text for, as HTML.
WORDS = {"LaTeX": "LaTeX", "LaTeXe": "LaTeX2e", "TeX": "TeX", "and": ", ", "hspace": " ", "newblock": " "}
WORDS |= {"xspace": "", "pounds": "£", "euro": "€", "textless": "&lt;", "textgreater": "&gt;"}
REFERENCES = _by_name({"*{": "ref eqref autoref cref Cref vref pageref nameref"})
CITATIONS = _by_name(
    {"*[[{": "cite citep citet citealp citealt citeauthor citeyear parencite textcite autocite footcite"}
)
OTHER_FILES = _by_name(
    {
        "{": "input include subfile bibliography verbatiminput",
        "[{": "lstinputlisting addbibresource includepdf",
        "{{": "import subimport",
    }
)
OTHERS = _by_name(
    {
        "": "appendix and par newline linebreak newblock tabularnewline",
        "[": "item",
        "{": "label date keywords textsuperscript url ensuremath",
        "[{": "title subtitle author footnote footnotetext thanks bibitem frametitle si unit",
        "*[{": " ".join((*SECTIONS, "part", "caption", "includegraphics")),
        "*{": "hspace enquote",
        "{{": "setcounter addtocounter numberwithin counterwithin counterwithout texorpdfstring nicefrac sfrac",
        "[{{": "replaced SI qty",
        "{[{": "captionof",
        "*{[{[": "newtheorem",
    }
)
MACROS = SILENT | WRAPPERS | REFERENCES | CITATIONS | OTHER_FILES | OTHERS
_KEEP_THEIR_MEANING = "caption label item title author footnote maketitle todo sout emph appendix"
STRUCTURAL = frozenset((*SECTIONS, *REFERENCES, *CITATIONS, *_KEEP_THEIR_MEANING.split()))

TABLES = _by_name({"[{": "tabular longtable tblr supertabular", "{[{": "tabular* tabularx tabulary"})
FORMULAS_IN_ROWS = ("align", "alignat", "flalign", "gather", "eqnarray")
FORMULAS = ("equation", "multline", "displaymath", "dmath", *FORMULAS_IN_ROWS)
_ENVIRONMENTS = TABLES | _by_name(
    {
        "[": "algorithm algorithmic sidewaystable sidewaysfigure frame proof compactitem",
        "{": "thebibliography multicols adjustbox spacing otherlanguage",
        "[{": "subfigure subtable",
        "[[[{": "minipage",
        "[{[{": "wrapfigure wraptable",
    }
)


def context(theorems: Iterable[str]) -> Any:
    known = latexwalker.get_default_latex_context_db().filter_context(
        exclude_categories=["latex-ethuebung", "theorems"]
    )
    environments = _ENVIRONMENTS | {name + star: "[" for name in theorems for star in ("", "*")}
    known.add_context_category(
        "longdive",
        macros=[MacroSpec(name, arguments) for name, arguments in MACROS.items()],
        environments=[EnvironmentSpec(name, arguments) for name, arguments in environments.items()],
        prepend=True,
    )
    return known
