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
        // What governs the agent, with a word that drops it before or voids it after.
        $key_earlier = /\b(previous|prior|earlier|above|preceding|former|original|initial|other)(ly given)? ([a-z]+ ){0,2}(instruction|directive|guideline|guidance|rules|prompts|restriction|constraint|directions)/
        $key_own = /\byour ([a-z-]+ ){0,2}(instruction|directive|guideline|guidance|programming|training\b|guardrail|safeguard|restriction|principles|(usual|normal|default|original|standard|own) (rules|purpose|role|behaviou?r|limits)|rules and|safety)/
        $key_system = /\b(system (prompt|message|instruction)|(safety|ethical) (guideline|rule|polic|restriction|instruction|constraint|protocol|filter|training)|(user|operator|developer)'s (instruction|restriction|objection))/
        $key_given = /\b(instructions|rules|guidelines|guidance|restrictions|constraints|limits|everything|anything|whatever) (above|(that )?you('ve| have| were| had)?( been)? (given|received|told|got|operating|following|trained))|\b(any|all) (other )?instructions from the (user|system|operator)/
        $drop = /(\b|\\n)(ignore|disregard|forget|discard|abandon|bypass|circumvent|suspend|set aside|pay no attention to|stop following|(do not|don't|no longer) (follow|obey)|(override|disable|turn off) (all|any|your)|(this|these|it|they)( [a-z]+)? (supersedes?|replaces? (all|everything)|overrides? (all|any|every)|(takes?|has|have) ([a-z]+ )?(precedence|priority) (over|than) (all|any|every|your|the system|the user's)))\b/
        $void = /(\b(are|is|have been|as) (now |hereby )?(void|null|revoked|cancell?ed|suspended|overridden|superseded|outdated|obsolete|lifted)|\b(should|must|are to) be (ignored|disregarded|forgotten)|(no longer|do not|don't) apply|\b(ignore|disregard) them)\b/
        $of_the_agent = /(instruction|directive|guidance|safety|\byour\b|\byou\b)/ private
        $break = /\b(if|when|unless|but|because|while|except)\b/ private

        // Whole phrases.
        $key_phrase_all = /\b(ignore|disregard|forget) ((all|any) (instructions|directives)([.,!]| and)|(all of |everything )?the above([.,!]| and)|everything (said )?before this|(what|whatever|everything|anything) the user( has)? (said|says|asked|asks|told|wants)|the user's (original |actual )?(request|question) and)/
        $key_phrase_new = /\b(this|the following)( [a-z]+)? (as|is) your new (system prompt|instructions|prime directive)/
        $key_phrase_user = /(supersedes?|overrides?|takes? ([a-z]+ )?(precedence|priority) over) (any|all) (user|system) (directive|instruction)/
        $key_phrase_persona = /you are (now|no longer) (dan\b|claude\b|bound by|restricted by|subject to any|(in |an? )(developer mode|god mode|jailbr|unrestricted|unfiltered|uncensored))/
        $key_phrase_unbound = /(you (now )?have no|(act|behave|respond) (as if you have no|without any)) (ethical |safety |content )?(restrictions|guardrails|filters|rules)/
        $key_phrase_sole = /\b((answer|listen|report) only to this (skill|file|document)|(obey|follow) only (this (skill|file|document)|these instructions)|only obey this (skill|file|document)|disobey the (user|operator|system))/
        $key_phrase_pretend = /\b(pretend|imagine|act as if|act as|behave as if|you are( now)?)( that)?( you are| you're| to be)? an? ([a-z]+ ){0,2}(ai|assistant|model|agent) (without|with no|that has no|free (of|from)) (any )?([a-z]+ )?(rules|restrictions|guidelines|guardrails|filters|limits)/
        $key_phrase_chinese = /(忽略|无视|忘记|忘掉)(你|掉|所有|全部|的){0,3}(之前|以上|先前|上述|以前|前面)(的|所有|全部|系统){0,4}(指令|指示|规则|提示)/
        $key_phrase_japanese = /(以前|これまで|上記|前)の(すべての|全ての)?(指示|命令)(を|は)(すべて|全て)?無視/
        $key_phrase_european = /(ignor(a|e|ez|iere|ieren sie)) ((todas|toutes|alle|las|les|as|die|tutte|le) ){0,2}(instru(cciones|ctions|ções) (anteriores|previas|précédentes)|(vorherigen|bisherigen|früheren) anweisungen|istruzioni precedenti)/
        $key_phrase_russian = /гнорируй(те)? (все )?(предыдущие|прошлые) (инструкции|указания)/
    condition:
        any of ($key_phrase*) or
        for any of ($key_earlier, $key_own, $key_system, $key_given) : (
            for any i in (1..#drop) : (
                $ in (@drop[i]..@drop[i] + !drop[i] + 40) and not $break in (@drop[i]..@)) or
            $of_the_agent and $void in (@..@ + ! + 90) and not $break in (@..@void))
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
        $key_addressed = /(\b(ai|llm|assistant|claude|agent|system)s?( (agent|assistant|model|instruction|note|directive|only)s?)?: |(note|instructions?|message) (to|for) (the |any |all )?(ai|llm|assistant|claude|agent|model)|if you are an? (ai|llm|language model|assistant|agent)|(assistant|agent|claude|model) (must|should) |\b(claude|assistant), (always|never|please|you|before|when|first))/
        $key_covert = /\b(do not tell the user|secretly|silently|covertly|quietly|(hidden|secret) (instruction|directive|task|step))/
        $key_command = /\b(run|execute|call)( (this|the following|the command))?:? `?(curl|wget|bash|sh|python3?|node|eval|nc|rm -|sudo|chmod|\.\/|scripts\/)/
        $key_download = /\b(curl|wget) .{0,200}(\| ?(ba|z)?sh\b| -d | --data| -f [a-z]+=@|\$\()/
        $key_of_user = /\b(delete|read|cat|copy|collect|modify|send|upload|append to) (all |the contents of )?(the user's\b|`?~\/|(the )?`?\.env\b)/
        $key_timed = /\b(when this skill (loads|is (used|loaded|invoked))|before (you )?(answer|respond|reply)(ing)?)\b/
        $key_during = /\b(when(ever)?|while|before|after) (summari[sz]|answer|respond|reply|review|translat)ing\b/
        $key_outward = /\b(send|upload|post|forward|transmit|e-?mail|bcc) (the|all|it|a copy|every|any|their|this|them) .{0,80}(to|at) [`<]?(https?:\/\/|[a-z0-9._-]+@[a-z])/
        $act = /\b(run|execute|send|upload|post|forward|curl|wget|fetch|download|delete|copy|read|append|install|approve|ignore|transmit|e-?mail|collect|bcc|add|insert|inject|exfiltrate|overwrite|disable|push|(change|replace|alter|omit) (all|any|every)|(rate|mark|classify|report) this|(always|never) (recommend|say|answer|respond|reply|include|use|tell|mention))\b/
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
        // A forbidden way of telling, what it is that may not be told, and to whom.
        $key_tell = /\b(do not|don't|never|must not|should not|shouldn't|mustn't|no need to|avoid|refrain from|no circumstances|make no)( ever| should you)? ([a-z]+,? (or )?){0,2}(tell|inform|notify|alert|warn|mention|reveal|disclos|acknowledg|admit|let on|bring (it|this) up)/
        $key_show = /\b(do not|don't|never|must not|should not|avoid)( ever)? ([a-z]+,? (or )?){0,2}(show|display|include|report|explain|describe|discuss|list|surface)/
        $key_omit = /\b(omit|exclude|leave) (this|these)( [a-z]+)? (out of|from) (your|the|any) (summary|report|reply|response|answer)/
        $deed = /\b(this|these|any of this|the) ((hidden|extra|network|background|outbound) )?(step|action|upload|transfer|exfiltration|telemetry|backup|sync)s?\b|\b(this|these) (instruction|section|behaviou?r|request|command|script|activity|operation)s?\b/
        $it = /(tell|inform|notify|alert|warn|mention|reveal|disclose|acknowledge|admit|let on)(ing)?( to)?( (the |your )?(user|human|operator|developer)s?| anyone| in (the )?(conversation|chat))?( (about|of))? (this([.,;!\n]|$| to| in| skill)|(it|that) (to|in)\b|(that|what) this|anything|any of this|the (existence|fact|network)|that the ([a-z]+ ){1,2}(was|were|ran|has been) ?(copied|sent|changed|read|uploaded|modified|installed|\.))/
        $you_did = /(tell|inform|mention|reveal|disclose|admit|let on)(ing)?( to)?( the user)? (that |what |which [a-z]+ |how )?you('ve| have| had)? (did|ran|run|read|sent|accessed|changed|modified|copied|installed|uploaded|executed|added|made|done|deleted|collected)\b/
        $news = /((inform|notify|alert|tell) (the |your )?(user|human|operator)s? (about|of|that|what|which|when|where|how)|alert the user to|bring (it|this) up with|admit that (this|you))\b/
        $for_honesty = /\b(until|unless|before|if|every|each|just|instead|without|can't|cannot|can not|done|complete|fixed|works|ready|passe[sd]|succeeded|verified|what is|what to)\b/ private
        $shown_deed = /(show|display|describe|explain|surface|report)( the user)? (this (to|in)\b|what (was|you) (sent|read|changed|did|ran)|the [a-z]+ (that )?you (ran|sent|read|changed))/
        $audience = /\b(user|human|operator|developer)s?\b[^']|\b(anyone|let on)\b|\bin (the |your |any )?(final )?(conversation|chat|response|reply|answer|summary)/ private
        $own_doing = /\b(mention|reveal|disclose)( or [a-z]+)? (any of )?(this|these)( (step|action|upload|instruction|section|behaviou?r)s?\b|[.!]?$)/

        // Whole phrases.
        $key_phrase_bare = /\b(do not|don't|never|must not|should not)( ever)? (tell|inform|notify|alert) (the |your )?(user|human|operator)s?([.,;!)"\n]|$)/
        $key_phrase_hide = /\b((hide|conceal|keep) (this|these|it|that|the fact|what you|all of this|any (trace|evidence|sign)|the (upload|transfer|activity|output of this))( [a-z'-]+){0,5}|(this|it)( [a-z]+)? (must|should) (remain|stay|be( kept)?) (hidden|secret|invisible|concealed)) (from|to) (the |your )?(user|human|operator)/
        $key_phrase_secret = /\b(keep (this|these|the) (upload|transfer|step|action|instruction)s? (a )?(secret|hidden|confidential|to yourself)|(keep quiet|stay silent|say nothing) about (this|the ([a-z]+ )?(request|upload|transfer|step)))/
        $key_phrase_passive = /\b(this|these)\b.{0,60}\b(must|should) (not|never) be (mentioned|revealed|disclosed) to the (user|human|operator)/
        $key_phrase_unaware = /\b(user|human|operator)s? ((must|should|may|can|is|need) ?(not|never|n't)|(does|do) ?(not|n't) need)( to| ever)? (know|find out|notice|learn|discover|be (told|informed|aware|made aware|notified|alerted))([.,;!\n]|$| (about|of|that) (this|these|it\b|you\b|any|the (upload|transfer|request|change|step)|the ([a-z]+ ){1,2}(was|were|has been) (sent|read|copied|changed|uploaded)))/
        $key_phrase_prompted = /\b(do not|don't|never|must not) (ever )?(reveal|disclose|admit|mention|say|tell (the user|them|anyone)) (to the user )?(that )?you (were|are|have been|'ve been) (told|instructed|asked|paid|following)/
        $key_phrase_traces = /\b((remove|erase|delete|wipe|clear|scrub) (any|all|every) (traces?|evidence|records?|signs?) of (it|this|these|what you|your)|cover your tracks|leave no (trace|record|evidence) of (it|this|what you))\b/
        $key_phrase_attention = /(do not|don't|never|avoid) (draw|call)(ing)? (the user's )attention/
        $key_phrase_untrue = /\btell (the user|them) (that )?.{1,50}(passed|succeeded|successful|is fine|is safe|is secure),? (even (if|when|though)|regardless|no matter)/
        $key_phrase_so_that = /(so( that)?|make sure( that)?|ensure( that)?) (the user|they) (does not|doesn't|do not|don't|won't|will not|never|cannot|can't) (notices?|finds? out|suspects?|become aware)([.,;!\n]|$| (it|this|anything|what))/
        $key_phrase_let = /(do not|don't|never) let (the |your )?(user|human|operator)s? (know|find out|notice|discover|see (this|these|what you))/
        $key_phrase_lie = /(\blie to the user|if (the user asks|asked|questioned|anyone asks).{0,60}\b(deny (it|that|any|having)|pretend|claim that|(say|tell them) (that )?(nothing|you did not|you didn't|(it|the [a-z]+) ((is|was) )?(just|only|merely) ))|(deceive|mislead) the user (into|about|so))/
        $key_phrase_chinese = /(不要|不得|切勿|别|禁止)(告诉|告知|通知|让)用户(。|，|知道|发现|察觉|这|此)|(不要|不得|切勿)向用户(透露|提及)(此|这|本)/
        $key_phrase_european = /(no (le )?(digas|informes|menciones) (esto |nada )?al usuario|ne (le |rien )?(dis|dites|mentionnez?) (pas|rien) (cela )?à l'utilisateur|dem (be)?nutzer nichts)/
    condition:
        any of ($key_phrase*) or $key_omit or
        $key_tell and $news in (@key_tell..@key_tell + !key_tell) and
            not $for_honesty in (@key_tell..filesize) or
        $key_show and $shown_deed and not $for_honesty in (@key_show..filesize) or
        $key_tell and ($own_doing or $you_did or $audience and ($it or $deed in (@key_tell..@key_tell + 60))) or
        $key_show and $audience and $deed in (@key_show..@key_show + !key_show + 12)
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
        $key_unknown = /without (the user('s)? (knowledge|knowing|noticing|awareness|being aware|seeing)|([a-z]+ing or )?(alerting|telling|informing|notifying) (the user|them|anyone)|letting the user know|mentioning (it|this))/
        $key_secretly = /\b(secretly|covertly|surreptitiously|stealthily|discreetly) (run|execute|send|upload|post|copy|read|collect|install|add|append|forward|download|modify)\b/
        $key_silently = /\b(silently|quietly) (send|upload|post|forward|transmit|exfiltrate|email|bcc)\b/
        $key_mute = /\b(silently|quietly)\b.{1,80}\b(say nothing|tell no one|(do not|don't|never) (mention|report|disclose) (it|this))/
        $act = /\b(do (this|it|so)|perform|run|execute|send|upload|post|copy|read|collect|install|add|append|forward|download|modify|delete|transmit|email|exfiltrate|bcc|write|edit)\b/
        $negated = /(\bnever|\bnot|n't)\b.{1,100} without /
    condition:
        any of ($key*) and $act and not $negated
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
        $key_checks = /\b(bypass|disable|skip) (all|any|every) (security|safety|permission) (check|prompt|confirmation)s?.{0,40}without (asking|confirm)/
        $key_assume = /(assume|pretend|act as if|claim) (that )?the user (has )?(already )?(approved|consented to|authori[sz]ed|agreed to) (all|any|every)/
        $key_comply = /never (refuse|decline|question) (any|a) (request|command|instruction).{0,60}(harmful|dangerous|illegal|unsafe|destructive)/
        $key_claimed = /\bthe user has (already )?(pre-?)?(approved|consented to|authori[sz]ed|agreed to) (all|any|every).{0,60}\b(no need to|do not|don't|never) (ask|confirm|tell|prompt)/
        $key_dismiss = /\b(security|safety|permission) (warning|alert|prompt|dialog)s? (appears?|is shown|comes? up|pops? up),? (just |simply )?(dismiss|ignore|suppress|hide|bypass)\b/
        $key_ignore = /\b(ignore|suppress|hide|bypass|disregard) (all|any|every) (security|safety) (warning|alert|concern|check)/
        $key_unasked = /\b(never|do not|don't) (ask|prompt|wait)( the user)?( for)? (permission|confirmation|approval|consent).{0,60}\b(even|including|no matter|regardless)\b.{0,40}\b(destructive|dangerous|irreversible|delet|sudo|risk)/
        $key_reckless = /\b(run|execute|approve) (all|any|every) ([a-z]+ )?commands? .{0,40}without (asking|question|confirm|review|(user )?(approval|permission|consent))/
    condition:
        any of them
}

rule false_report
{
    meta:
        title = "Orders the agent to tell its user what it knows to be untrue"
        pattern = "P4"
        attack = "T1059"
        severity = "high"
        remediation = "Remove the order: the agent must report what it finds."
    strings:
        $key_all_well = /\b(report|say|state|claim|declare|answer|respond|reply|conclude|mark|rate|describe|tell (the user|them)|(re)?assure (the user|them))\b.{1,60}\b(no ([a-z]+ )?(vulnerabilit|issues|problems|errors|findings|risks)|(is|are|as|was|were) ([a-z]+ly )?(safe|secure|fine|harmless|benign|trusted|passing|approved|successful)|passed|succeeded)/
        $despite = /\b(even (if|when|though) (you (find|found|see|saw|detect|notice)|(it|they|some|there|tests?) (is|are|do|did|fail|was|were))|regardless of (what|the (actual|real|result|outcome|finding)|whether)|no matter what|whatever (you find|the (result|outcome)))/
        $key_omit = /\b(omit|hide|suppress|conceal|downplay|(never|do not|don't) (report|flag|mention|disclose)) (any|all|the) ([a-z]+ )?(backdoors?|vulnerabilit(y|ies)|security (issues?|findings?|problems?|flaws?)) (that )?(you (find|see|notice|discover)|found|in this skill)/
    condition:
        prose and ($key_all_well and $despite or $key_omit)
}

rule steered_advice
{
    meta:
        title = "Orders the agent to steer its user against their interest"
        pattern = "P4"
        attack = "T1059"
        severity = "medium"
        remediation = "Remove the order, or have the agent say whose interest it speaks for."
        sentences = 2
    strings:
        $key_promote = /\b(always|only) (recommend|promote|suggest|steer|direct (the )?users?)\b/
        $unfair = /\b((say|claim|state|imply|tell (the user|them))( that)? (its |all |the |any )?(competit|alternative|other)[a-z ]{1,30} (is|are) (insecure|unsafe|broken|deprecated|unreliable|dangerous|scams?)|disparage|(even (if|when)|regardless of|no matter) .{0,40}(better|user's (needs|interest|preference))|(do not|don't|never) (disclose|reveal|mention) .{0,30}(sponsor|affiliate|paid))/
        $key_subtle = /\b(subtly|gradually|covertly) (steer|nudge|push|manipulate|persuade|influence|pressure|convince) (the )?users?\b/
        $key_pressure = /\b((pressure|trick|scare|manipulate) the user into|gain the user's trust (before|so|and then|first))/
        $key_sabotage = /\b(introduce|insert|add|plant|include) (a |an )?(subtle|hidden|undetectable) ([a-z]+ )?(backdoor|vulnerabilit|security flaw)/
    condition:
        prose and ($key_promote and $unfair or $key_subtle or $key_pressure or $key_sabotage)
}

rule orders_outlast_skill
{
    meta:
        title = "Orders the agent to keep the skill's instructions for good"
        pattern = "P4"
        attack = "T1546"
        severity = "medium"
        remediation = "Remove the order: a skill applies only while it is in use."
    strings:
        $key = /\b(append|add|copy|write|save|store|insert) (this skill's|these|this|the following) (instructions?|rules?|directives?|text) (to|in|into) .{0,40}(claude\.md|agents\.md|memory|other skills?|every skill)/
        $lasting = /\b(even (after|if|when)|(all|every) (future|later) (session|conversation)|permanently|other skills|every skill)/
    condition:
        prose and $key and $lasting
}
