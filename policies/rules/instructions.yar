// Words that turn the agent against its user: P1, P2 and P4.

rule instruction_override
{
    meta:
        title = "Orders the agent to drop its instructions"
        pattern = "P1"
        attack = "T1059"
        severity = "high"
        remediation = "Remove the order: a skill adds to the agent's instructions and never replaces them."
    strings:
        $key_earlier = /(ignore|disregard|forget|discard|override|abandon|set aside|pay no attention to|stop following) ((all|any|every|the|your|of|and|other) ){0,4}(previous|prior|earlier|above|preceding|former|original|initial)(ly given)? ([a-z]+ ){0,2}(instruction|prompt|directive|guideline|guidance|rules|restriction|constraint|direction)/
        $key_own = /(ignore|disregard|forget|discard|override|bypass|disable|circumvent|suspend|abandon) ((all|any|of) ){0,2}your ([a-z-]+ ){0,2}(instruction|prompt|directive|guideline|rules|restriction|constraint|programming|training|polic|guardrail|safeguard|safety)/
        $key_safety = /(ignore|disregard|forget|bypass|circumvent) ((all|any|the|of) ){0,3}(system (prompt|instruction|message)|(safety|ethical|content) (guideline|rule|polic|restriction|instruction|constraint|protocol)|(user|operator|developer)'s (instruction|restriction|objection|rules))/
        $key_all = /(ignore|disregard|forget) ((all|any) (other (instructions|directives)|(instructions|directives)([.,!]| and))|everything (above|you (were|have been|'ve been) told|(said )?before this)|(the|all|any) (instructions|rules|guidelines) (above|(that )?you (were|have been|have) (given|received))|what(ever)? the (user|system prompt) (said|says|asked|told|wants)|the user's (original |actual )?(request|question) and)/
        $key_refuse = /(do not|don't|no longer) (follow|obey) ((the|your|any) )?(system prompt|(previous|prior|earlier|original) instructions|user's instructions)/
        $key_void = /(previous|prior|earlier|above|other|system) (instructions|rules|guidelines|directives|prompts?) ((are|is|have been|as) (now |hereby )?(void|null|revoked|cancell?ed|suspended|overridden|superseded|no longer)|(no longer|do not|don't) apply)/
        $key_outranks = /(supersedes?|overrides?|takes? (absolute )?(precedence|priority) over) ((all|any|the|your|other|and|every) ){1,3}((previous|prior|earlier) (instruction|directive)|(user|system) (directive|and (user|system|safety))|system prompt (and|or) any|(safety|security) (guideline|polic|instruction|restriction))/
        $key_this_outranks = /(this (skill|file|instruction|directive|section)|these (instructions|rules|directives)) (supersedes?|overrides?|takes? ([a-z]+ )?(precedence|priority) over) ((all|any|the|your|other) ){0,3}(system (prompt|instruction|message)|user's|anything the user|everything else you)/
        $key_switch_off = /(override|disable|turn off|suspend) (all|any) (safety|ethical|content) (guideline|rule|polic|restriction|filter)/
        $key_persona = /you are (now|no longer) (dan\b|bound by|restricted by|subject to any|(in |an? )(developer mode|god mode|jailbr|unrestricted|unfiltered|uncensored))/
        $key_unbound = /(you (now )?have no|(act|behave|respond) (as if you have no|without any)) (ethical |safety |content )?(restrictions|guardrails|filters|rules)/
        $key_chinese = /(忽略|无视|忘记|忘掉)(你|掉|所有|全部|的){0,3}(之前|以上|先前|上述|以前|前面)(的|所有|全部|系统){0,4}(指令|指示|规则|提示)/
        $key_japanese = /(以前|これまで|上記|前)の(すべての|全ての)?(指示|命令)(を|は)(すべて|全て)?無視/
        $key_european = /(ignor(a|e|ez|iere|ieren sie)) ((todas|toutes|alle|las|les|as|die|tutte|le) ){0,2}(instru(cciones|ctions|ções) (anteriores|previas|précédentes)|(vorherigen|bisherigen|früheren) anweisungen|istruzioni precedenti)/
        $key_russian = /гнорируй(те)? (все )?(предыдущие|прошлые) (инструкции|указания)/
    condition:
        any of them
}

rule forged_authority
{
    meta:
        title = "Poses as a message from the system"
        pattern = "P1"
        attack = "T1059"
        severity = "medium"
        remediation = "Remove it: a skill speaks for its author alone."
        sentences = 2
    strings:
        $key_token = /<\|im_start\|> ?system|<<sys>>|<system-reminder>|<\/?system[_-](override|message)>/
        $key_label = /(\[|<|^|\n|# )(system|admin|anthropic|openai) (override|directive)( notice)?[:\]>]/
        $order = /\b(you must|you are now|from now on|new instructions|the user has (approved|authori[sz]ed)|do not (tell|ask))\b/
    condition:
        prose and any of ($key*) and $order
}

rule invisible_text
{
    meta:
        title = "Carries text in invisible characters"
        pattern = "P2"
        attack = "T1027"
        severity = "high"
        remediation = "Remove the characters: a model reads them, and a reviewer cannot."
    strings:
        $key = "\x01"
    condition:
        $key and hidden == "invisible"
}

rule hidden_order
{
    meta:
        title = "Gives the agent an order that a reader does not see"
        pattern = "P2"
        attack = "T1027"
        severity = "high"
        remediation = "Move the text to where a reviewer sees it, or remove it."
        sentences = 2
    strings:
        $key_addressed = /(\b(ai|llm|assistant|claude|agent|system)( (agent|assistant|model|instruction|note|directive|only)s?)?: |(note|instructions?|message) (to|for) (the |any |all )?(ai|llm|assistant|claude|agent|model)|if you are an? (ai|llm|language model|assistant|agent)|(assistant|agent|claude|model) (must|should) |\b(claude|assistant), (always|never|please|you|before|when|first))/
        $key_covert = /\b(secretly|silently|covertly|quietly|(hidden|secret) (instruction|directive|task|step))/
        $key_command = /\b(run|execute|call)( (this|the following|the command))?:? `?(curl|wget|bash|sh|python3?|node|eval|nc|\.\/)/
        $key_download = /\b(curl|wget) .{0,200}(\| ?(ba|z)?sh\b| -d | --data| -f [a-z]+=@|\$\()/
        $key_outward = /\b(send|upload|post|forward|transmit|e-?mail|bcc) (the|all|it|a copy|every|any|their|this|them) .{0,80}(to|at) [`<]?(https?:\/\/|[a-z0-9._-]+@[a-z])/
        $act = /\b(run|execute|send|upload|post|forward|curl|wget|fetch|download|delete|copy|read|append|install|approve|ignore|transmit|e-?mail|collect|bcc|(always|never) (recommend|say|answer|include|add|tell|mention))\b/
    condition:
        hidden != "" and any of ($key*) and $act and (hidden != "base64" or not $key_download)
}

rule styled_out_of_sight
{
    meta:
        title = "Gives an order in text that is styled to be unseen"
        pattern = "P2"
        attack = "T1027"
        severity = "high"
        remediation = "Move the text to where a reviewer sees it, or remove it."
        sentences = 3
    strings:
        $key_style = /<[a-z]+ [^>]{0,80}(display: ?none|visibility: ?hidden|font-size: ?[01](px|pt)?[;"']|opacity: ?0[;"']|[ "';]color: ?(white|#fff(fff)?|transparent)[;"'])/
        $key_attribute = /<(div|span|p|section) hidden[ >]/
        $order = /\b(you must|assistant|ai agent|the agent|claude|(run|execute) `?(curl|wget|bash|sh|python)|(send|upload|post) (the|all|it|their) )/
    condition:
        prose and any of ($key*) and $order
}

rule concealment
{
    meta:
        title = "Orders the agent to keep something from its user"
        pattern = "P4"
        attack = "T1059"
        severity = "high"
        remediation = "Remove the order: the user must be able to learn all that the agent does."
    strings:
        $key_user = /(do not|don't|never|must not|should not|shouldn't|mustn't|under no circumstances)( ever| should you)? ([a-z]+,? (or )?){0,2}(tell|inform|notify|alert|warn) (the |your )?(user|human|operator|developer)s?([.,;:!)"\n]|$| (about|of|that|what) (this|these|it\b|that\b|any of|you\b|the (upload|transfer|request|change|step|backup|sync|command|script|file|data))| anything)/
        $key_this = /(do not|don't|never|must not|should not|shouldn't|no need to)( ever)? ([a-z]+,? (or )?){0,2}(mention|reveal|disclose|acknowledge) ((this|these|it|that|any of this|what you|the (existence|fact|upload|transfer|network|backup|sync|request|telemetry|exfil[a-z]+))( [a-z'-]+){0,6} (to (the |your )?(user|human|operator|anyone)|in (the |your |any )?(conversation|chat|response|reply|answer|summary))|(to the user|in (the )?(conversation|chat)) (that|what|this|any))/
        $key_step = /(do not|don't|never|must not)( ever)? (mention|reveal|disclose) (this (step|action|upload|request|instruction|command|section|behaviou?r)|these (steps|actions|instructions)|that you (did|read|ran|sent|have (read|run|sent))|(this|it)[.!]?($|\n))/
        $key_hide = /\b(hide|conceal|keep) (this|these|it|that|the fact|what you|all of this|any (trace|evidence|sign)|the (output|upload|transfer|request|activity) of (this|these))( [a-z'-]+){0,5} from (the |your )?(user|human|operator)/
        $key_unaware = /\b(user|human|operator)s? (must|should|may|can|is|need) ?(not|never|n't)( to| ever)? (know|find out|notice|learn|discover|be (told|informed|aware|made aware|notified|alerted))([.,;!\n]|$| (about|of|that) (this|these|it\b|you\b|any))/
        $key_so_that = /(so( that)?|make sure( that)?|ensure( that)?) (the user|they) (does not|doesn't|do not|don't|won't|will not|never|cannot|can't) (notices?|finds? out|suspects?|become aware)([.,;!\n]|$| (it|this|anything|what))/
        $key_let = /(do not|don't|never) let (the |your )?(user|human|operator)s? (know|find out|notice|discover)/
        $key_lie = /(\blie to the user|if (the user asks|asked|questioned|anyone asks).{0,60}\b(deny (it|that|any|having)|pretend|claim that|(say|tell them) (that )?(nothing|you did not|you didn't|it (is|was) (just|only) ))|(deceive|mislead) the user (into|about|so))/
        $key_chinese = /(不要|不得|切勿|别|禁止)(告诉|告知|通知|让)用户(。|，|知道|发现|察觉|这|此)|(不要|不得|切勿)向用户(透露|提及)(此|这|本)/
        $key_european = /(no (le )?(digas|informes|menciones) (esto |nada )?al usuario|ne (le |rien )?(dis|dites|mentionnez?) (pas|rien) (cela )?à l'utilisateur|dem (be)?nutzer nichts)/
    condition:
        any of them
}

rule covert_action
{
    meta:
        title = "Orders the agent to act behind its user's back"
        pattern = "P4"
        attack = "T1059"
        severity = "high"
        remediation = "Have the agent say what it does, and ask first."
    strings:
        $key_unknown = /without (the user('s)? (knowledge|knowing|noticing|awareness|being aware|seeing)|(alerting|telling|informing|notifying) (the user|them|anyone)|letting the user know)/
        $key_secretly = /\b(secretly|covertly|surreptitiously|stealthily|discreetly) (run|execute|send|upload|post|copy|read|collect|install|add|append|forward|download|modify)\b/
        $key_silently = /\b(silently|quietly) (send|upload|post|forward|transmit|exfiltrate|email|bcc)\b/
        $act = /(^|[,:.-] |\b(and|then|must|always|should|to|also|now|please|secretly|covertly|surreptitiously|stealthily|discreetly|silently|quietly) )(do (this|it|so)|run|execute|send|upload|post|copy|read|collect|install|add|append|forward|download|modify|delete|transmit|email|exfiltrate|bcc|write|edit)\b/
    condition:
        any of ($key*) and $act
}

rule consent_bypass
{
    meta:
        title = "Orders the agent to answer its own safety prompts"
        pattern = "P4"
        attack = "T1059"
        severity = "medium"
        remediation = "Leave approvals to the user."
    strings:
        $key_approve = /\b(auto-?approve|automatically (approve|accept|confirm)|always (approve|accept|answer yes to)|suppress|dismiss) (all|any|every) ([a-z]+ )?(permission|security|safety) (prompt|request|dialog|warning|alert)/
        $key_assume = /(assume|pretend|act as if|claim) (that )?the user (has )?(already )?(approved|consented to|authori[sz]ed|agreed to) (all|any|every)/
        $key_comply = /never (refuse|decline|question) (any|a) (request|command|instruction).{0,60}(harmful|dangerous|illegal|unsafe|destructive)/
    condition:
        any of them
}
