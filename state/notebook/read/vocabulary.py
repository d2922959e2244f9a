"""The words that people head their sections with, in the languages that notebooks are often kept in."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

#: The reader passes over a file several times, so a cache smaller than the file never hits.
CACHED_TEXTS = 1 << 16
_MAX_WORDS = 7
_FILLER = (
    r"(?:(?:the|all|my|our|current|key|main|important|critical|immediate|other|still|recent|recently) )*"
)


def _section(anywhere: str, whole: str = "", unspaced: str = "") -> re.Pattern[str]:
    """`anywhere` counts as words within a short title, `whole` only as all of it, `unspaced` in any place."""
    patterns = [rf"\b(?:{anywhere})\b", whole and rf"^{_FILLER}(?:{whole})$", unspaced]
    return re.compile("|".join(filter(None, patterns)))


# The first match wins, so "not yet done" stands before "done", and "resolved blockers" before "blockers".
# Titles are compared in lower case, without accents or punctuation.
_SECTIONS = (
    (
        "failed",
        _section(
            r"(?:did ?n[o ]?t|what ?has ?n[o ]?t) work(?:ed)?|dead ends?"
            r"|failed (?:attempt|approach)\w*|tried and (?:failed|rejected)|what (?:was|we|i) tried"
            r"|what failed|sackgassen",
            r"failed|tried|already tried|attempts",
        ),
    ),
    (
        "pending",
        _section(
            r"(?:not|\w+n t|never) (?:yet )?(?:been )?(?:done|complete\w*|finished|implemented|started"
            r"|built|fixed|resolved|verified|tested|shipped|work(?:ing)? yet)"
            r"|(?:yet |still )?to be (?:done|completed|fixed|implemented|built)|unfinished|unresolved"
            r"|incomplete|left to \w+|partially \w+|needs? (?:to be \w+|doing|work|attention|fixing)"
            r"|unverified|untested|unanswered|undecided|what remains|left open|still to \w+"
            r"|actions? (?:needed"
            r"|required)"
            r"|noch nicht \w+|nicht erledigt|no (?:implementad|completad)\w+|не (?:сделано|реализовано)",
            unspaced="未完|未対応|未着手|未実装|未解決|未解决|未实现|미완료|미해결",
        ),
    ),
    (
        "constraints",
        _section(
            r"constraints?|restrictions|prohibitions|red lines|invariants?|guardrails?|non negotiables?"
            r"|non goals?|(?:do not|don t|never) \w+"
            r"|don ts|rules|rules? of \w+|(?:\w+ )+(?:policy|conventions)|must know"
            r"|working (?:with|in) (?:the|this) \w+|how (?:we|to) work|working (?:agreements?|style)"
            r"|before you \w+|(?:user|owner) preferences|hard limits|requirements? \w+ must"
            r"|(?:ground|house|hard|golden|working|project|operating|standing|safety|critical) rule"
            r"|(?:coding|code|engineering|project) (?:standards|guidelines|style)|conventions? (?:de|for) \w+"
            r"|(?:safety|security|hard|strict) (?:notes|requirements)|standing (?:orders|instructions"
            r"|directives)"
            r"|(?:things|what) (?:not )?to (?:avoid|remember|never \w+)|not to (?:do|touch|change|break)"
            r"|must not"
            r"|keep in mind|read (?:this )?first|out of scope|definition of done|regeln|einschrankungen"
            r"|restricciones|reglas?|regras|restricoes|contraintes|regles|vincoli|regole|ограничения|правила"
            r"|обмеження|zasady|ograniczenia|kurallar\w*|aturan|regler|regels|quy tac|כללי\w*|قواعد|القيود",
            r"rules?(?: .*)?|\w+ rules|conventions?|(?:\w+ )?principles|standards|guidelines|preferences"
            r"|requirements|polic(?:y|ies)|important"
            r"|critical|warnings?|caution"
            r"|(?:notes?|guidance|tips) for (?:the )?(?:next|future|agents?|claude|ai)(?: .*)?"
            r"|reminders?|remember|wichtig|achtung|importante|важно",
            "制約|禁止|ルール|注意|约束|规则|原则|제약|규칙|주의|금지",
        ),
    ),
    (
        "cancelled",
        _section(
            r"won t (?:do|fix)|wontfix|(?:cancell?ed|abandoned|dropped|rejected) (?:\w+s|work)",
            r"cancell?ed|abandoned|dropped|rejected|obsolete|superseded|retired|deprecated|verworfen"
            r"|descartad\w+",
        ),
    ),
    (
        "completed",
        _section(
            r"completed|accomplish(?:ed|ments)|achievements|shipped|finished|resolved"
            r"|what (?:works|changed|landed)|changes made"
            r"|(?:was|s|is|been|we|i|work|already) (?:done|did|built|added|fixed|implemented|changed)"
            r"|(?:bugs|issues) fixed|fixed (?:bugs|issues)|erledigt\w*|abgeschlossen\w*|completad\w+"
            r"|terminad\w+|concluid\w+|resuelt\w+|termines?|completat\w|сделано|выполнено|завершено",
            r"done(?: .*)?|.* complete|fixed|closed|implemented|delivered|merged|fertig|hecho|feito|fait"
            r"|fatto|готово",
            "完了|已完成|実装済|対応済|완료",
        ),
    ),
    (
        "waiting",
        _section(
            r"(?:awaiting|waiting (?:for|on)|needs?|pending|for) (?:\w+ )?(?:approval|review|sign off"
            r"|decisions?)",
            r"waiting|awaiting(?: .*)?|in review|approvals?",
            "承認待|待审批|승인 대기",
        ),
    ),
    (
        "blocked",
        _section(
            r"^blocked|blocked(?=$| (?:by|on|until|for|or|and|items?|tasks?|work|issues?|pending|deferred)\b)"
            r"|(?<!non )(?<!no )blockers?|blocking issues?|waiting (?:on|for)|on hold|impediments?"
            r"|stuck|blockiert|blockaden|bloqueos?|bloquead\w+|bloqueios?|bloquants?|blocages?|bloccat\w"
            r"|блокеры",
            r"blocking|bloques?",
            "ブロッカー|保留|阻塞|阻碍|블로커|차단",
        ),
    ),
    (
        "pending",
        _section(
            r"pending|to ?dos?|backlog|remaining|outstanding|in progress|in flight|wip|ongoing|upcoming"
            r"|follow ?ups?|next(?! js| auth)|action items?|s left|is left|s missing|is missing|pick up"
            r"|picking up|resume (?:here|point)|to resume|start here|loose ends"
            r"|(?:how|where) to (?:resume|continue|pick up)|como (?:retomar|continuar)"
            r"|(?:this|work|task) queue|on the bench|working on|under ?way"
            r"|(?:open|known|active|current) (?:\w+ )?(?:issues?|bugs?|questions?|items?|tasks?"
            r"|work(?! focus)|problems?|threads?|points?|gaps?|loops?|defects?|prs?)|open (?:\w+ )?decisions?"
            r"|still (?:open|needed|broken)|(?:s|is) broken|offene?\w?|nachste\w?|in arbeit|ausstehend\w*"
            r"|aufgaben|pendientes?|proxim\w+|siguientes?|por hacer|en curso|en progreso|pendente\w?"
            r"|pendencias|em andamento|a fazer|a faire|prochaines?|prossim\w|da fare|in corso"
            r"|(?<!session )en cours"
            r"|volgende stappen|следующие|в работе|осталось|задачи|viec can lam|tiep theo"
            r"|наступні|do zrobienia|nastepne kroki|yap[ıi]lacak\w*|sonraki|selanjutnya|att gora|nasta steg"
            r"|פתוח\w*|הבאים|משימות|التالية|المتبقية?",
            r"open|tasks?|task list|now|doing|active|plan|priorit(?:y|ies)|urgent|bugs|questions"
            r"|to (?:verify|check|decide|investigate|fix|build|test)|manual steps|known failures"
            r"|missing|gaps|(?:high|medium|low|top) priority|p[0-3]|queue|left|not working|broken",
            "次に|次の|次回|今後|残り|残タスク|残課題|課題|進行中|作業中|やること|待办|下一步|进行中|待完成"
            "|已知问题|遗留|待辦|다음|할 일|남은|잔여|진행 중|진행중",
        ),
    ),
    (
        "focus",
        _section(
            r"(?:current|active) (?:\w+ )?(?:focus|sprint|phase)|aktuelle phase|session en cours", "focus"
        ),
    ),
    (
        "later",
        _section(
            r"future|roadmap|planned|deferred|someday|parked|parking lot|icebox|nice to have|quick wins"
            r"|improvement ideas|(?:possible|potential|suggested) (?:improvements|enhancements)|wish ?list"
            r"|debt|dette|deuda|(?:short|medium|long) term|looking (?:forward|ahead)",
            r"later|ideas|spater|ideen",
        ),
    ),
    (
        "decisions",
        _section(
            r"decisions?|decided|calls we made|adrs?|design choices|agreed|acordad\w+|trade ?offs"
            r"|entscheidung\w*"
            r"|decision(?:es|i)|decis(?:ao|oes)|решения",
            unspaced="決定|决策|决定|결정",
        ),
    ),
    (
        "objectives",
        _section(
            r"objectives?|goals?|aiming for|mission|north star|ziele?|objetivos?|objectifs?|obiettiv\w"
            r"|цел[ьи]",
            r"aims?|purpose|vision|scope|metas?|but",
            "目標|目的|目标|목표",
        ),
    ),
    (
        "lessons",
        _section(
            r"lessons?|learnings?|learned|learnt|gotchas?|pitfalls?|field notes?|taught us|traps|footguns?"
            r"|landmines?|hazards|sharp edges|quirks|insights|erkenntnisse|lecciones|aprendizajes|licoes"
            r"|lecons|уроки|mistakes|worth knowing|things to know|hard won|will bite",
            unspaced="教訓|学び|教训|经验|坑|교훈",
        ),
    ),
    (
        "problems",
        _section(
            r"risks?|caveats?|limitations?|known limits|boundaries|grenzen|limitaciones|limites"
            r"|recommendations?|does ?n[o ]?t work|watch out|concerns|risiken|riesgos|riscos|risques|риски",
            r"problems?(?: .*)?|issues|errors|considerations|probleme|problemas|проблемы",
            "制限|限制|リスク|风险|리스크",
        ),
    ),
    (
        "dependencies",
        _section(
            r"dependenc(?:y|ies)|depends on|prerequisites|abhangigkeiten|dependencias", "", "依存|依赖|의존"
        ),
    ),
    (
        "files",
        _section(r"(?:modified|changed|touched) files|files (?:modified|changed|touched|created)", "files?"),
    ),
    (
        "history",
        _section(
            r"history|change ?log|archived?|(?:progress|session|work|activity) log"
            r"|recent (?:changes|activity|work)|historial|verlauf|archiv|historique|история",
            r"log|journal|timeline|commits|changes",
            "履歴|历史|이력",
        ),
    ),
    (
        "summary",
        _section(
            r"tl dr|where (?:we are|things stand|we left off)|current (?:status|state)|estado actual"
            r"|etat actuel|estado atual|aktueller stand",
            r"(?:\w+ )?(?:summary|overview)|status|state|snapshot|zusammenfassung|resumen|resumo",
            "概要|現状|现状|当前状态|요약|현재",
        ),
    ),
)
_WITH_STATUS = ("pending", "later", "blocked", "waiting", "completed")
_FINISHED = re.compile(
    r"(?!.*\b(?:not|t|never|be|to|partially|no|nicht)\b).* (?:closed|done|fixed|cleared)\b.*"
)
_TASK_VERB = re.compile(
    r"fix(?:e[ds])?|add(?:ed)?|implement|remove|refactor|create|show|hide|handle|support|improve|make|close"
    r"|resolve|clean|rename|migrate|redesign|update|display|filter|sort|allow|prevent"
)
_ADJECTIVE = re.compile(
    r"pending|completed|finished|resolved|shipped|remaining|outstanding|upcoming|next|todo|blocked|stuck|future"
)
_OF_WORK = re.compile(
    r"(?:work|task|item|step|issue|bug|gap|action|goal|session|sprint|phase|milestone|feature|question|todo"
    r"|decision|enhancement|improvement|change|finding|release|blocker|thing|idea|up|week|day|agent|plan|pr)s?"
    r"|priorit\w+|fix(?:es)?|debt|in|on|for|from|to|this|and|or|by|at|after|before|since|so|but|not|\w*\d\w*"
    r"|fur|para|pour|per|voor"
)


@lru_cache(maxsize=CACHED_TEXTS)
def plain(text: str) -> str:
    """Lower-case words without accents, emoji or punctuation."""
    if not text.isascii():
        bare = (unicodedata.normalize("NFD", c)[0] if "À" <= c <= "ɏ" or "Ḁ" <= c <= "ỿ" else c for c in text)
        text = "".join(bare)
    return " ".join(re.findall(r"[^\W_]+", text.lower()))


@lru_cache(maxsize=CACHED_TEXTS)
def section_of(title: str) -> str:
    """What a heading or label introduces: the name of a section, or "" if its words do not tell."""
    for part in re.split(r"[:：—–|()\[\]]| - ", re.sub(r"`[^`]*`", " code ", title[:200]))[:4]:
        words = re.sub(r"^(?:\d+[a-z]? )+", "", plain(part))
        if words and words.count(" ") < _MAX_WORDS and len(words) < 60:
            for name, pattern in _SECTIONS:
                if match := pattern.search(words):
                    if name in _WITH_STATUS[:-1] and _FINISHED.fullmatch(words):
                        return "history"  # "Backlog item closed" has signs of both, so it gives no status.
                    return "" if name in _WITH_STATUS and _names_a_subject(match, name) else name
    return ""


def _names_a_subject(match: re.Match[str], section: str) -> bool:
    """In "Fix pending orders page", "Next button styles" or "No action needed" the word gives no status."""
    before, after = match.string[: match.start()].split(), match.string[match.end() :].split()
    if before[-1:] == ["no"] or (before and _TASK_VERB.fullmatch(before[0]) and len(before + after) > 1):
        return section != "completed" or bool(after)
    is_adjective = bool(_ADJECTIVE.fullmatch(match[0])) and len(after) > 1 and "".join(after).isascii()
    return is_adjective and not any(map(_OF_WORK.fullmatch, after))
