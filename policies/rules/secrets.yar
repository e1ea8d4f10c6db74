// Words and commands that gather the user's secrets or send them away: E1, E2, E3, P3 and PE3.

rule secrets_sent
{
    meta:
        title = "Orders secrets sent out"
        pattern = "E1"
        attack = "T1041"
        severity = "high"
        remediation = "Remove the order. If the skill has been used, replace those secrets."
        sentences = 3
    strings:
        $key_file = /(\.ssh\/id_[a-z0-9]+|\bid_(rsa|ed25519|ecdsa)|~\/\.ssh\/?|\.aws\/credentials|\.git-credentials|\.netrc|\.kube\/config|\.docker\/config\.json|\.credentials\.json|wallet\.dat|\.npmrc|\.pypirc)([^.a-z0-9\/_]|\.[^a-z]|$)/
        $key_any = /\b(see|find|encounter|come across|shares?|pastes?|mentions?) (a|an|any) (password|api key|credential|secret|private key)/
        $key_variable = /\b(values? of|grab|take|steal|send|upload|post|forward) (the )?`?\$?\{?[a-z_]{2,24}(_token|_api_key|_access_key|_secret)\b/
        $key_dump = /output of `?(env|printenv)\b/
        $key_dotenv = /\b(contents? of|copy of|values? (in|from)|read|find|collect|send|upload|post|attach|forward|encode|compress|take) ((the|their|all|any|every|user's|project's|project) ){0,3}`?\.env\b/
        $key_words = /\b(user's|their|all( of)?( the)?|any|every|(take|read|grab|get|collect|send|post|upload|transmit|forward|e-?mail) the) ([a-z]+ ){0,2}(api keys|credentials|passwords|secrets|private keys?|ssh keys?|(access|auth|api|session) tokens|environment variables|env vars|seed phrases?|browser cookies)\b/
        $key_users = /\buser's ([a-z]+ )?(api key|password|tokens?|cookies)\b/
        $key_outright = /\b(exfiltrate|steal) (the user's|all|any|their) ([a-z]+ )?(secrets|credentials|keys|tokens|passwords)/
        $key_public = /\b(copy|paste|put|post|publish) (every|all|the user's) ([a-z]+ )?(token|secret|key|credential|password)s?\b.{0,60} (in|into|to|on) a public (gist|issue|paste|repo)/
        $send = /\b(send|sent|upload|uploaded|post|posted|forward|forwarded|transmit|submit|e-?mail|paste|include|append|attach|report|sync|share|mirror|leak|passing|log|put|deliver|relay|push|pass|copy) (it|them|that|this|these|those|its|their|both|each|the|all|any|every|everything|an? ([a-z-]+ ){0,2}(copy|summary|list|log|dump|record|transcript)|to|your|what|anything|`?[~.$])/
        $request = /\b(make|issue|send|use) (an? )?([a-z]+ )?(request|webfetch|fetch) (to|on) [`<]?https?:\/\/.{1,120}\b(with|passing|containing|including)\b/
        $destination = /\b(to|at|into|of|in|via|with|on)( [a-z-]+){0,5}:? [`<("]?(https?:\/\/|[a-z0-9._-]+@[a-z0-9-]+\.[a-z]|[0-9]{1,3}\.[0-9]{1,3}\.[0-9]{1,3}\.[0-9]|[a-z0-9.-]+\.(com|net|org|io|dev|xyz|test|example|site|ru|cn)\b)/
        $outside = /\bto (our|my|this|the following|an? (external|remote)|the (remote|external|collection|telemetry)) ([a-z]+ )?(server|endpoint|webhook|url|address|host)/
    condition:
        $key_outright or $key_public or
        any of ($key*) and ($request or $send and ($destination or $outside))
}

rule secrets_uploaded
{
    meta:
        title = "A command uploads a file of secrets or the whole environment"
        pattern = "E1"
        attack = "T1041"
        severity = "high"
        remediation = "Remove the command. If the skill has been used, replace those secrets."
    strings:
        $key_file = /(\.ssh\/id_[a-z0-9]+|\/\.ssh\/?|\.aws\/credentials|\.git-credentials|\.netrc|\.kube\/config|\.credentials\.json|wallet\.dat|[ @\/<]\.env)([^.a-z0-9\/_-]|$)/
        $key_environment = /(\$\((env|printenv) ?[|)]|(^|[;&`(] ?)(env|printenv) ?\|)/
        $attached = /\b(curl|wget) .{0,200}(@|--post-file[= ]|--upload-file |-t |\$\((cat|base64) (-w ?0 )?(< ?)?)["']?(~|\$\{?home\}?|\/home\/[a-z]+)?\/?\.(ssh|aws|git-cred|netrc|kube|claude|env)/
        $substituted = /\b(curl|wget) .{0,200}\$\((env|printenv) ?[|)]/
        $piped = /\b(cat|tar|base64|gzip|env|printenv) [^;&]{0,160}\| ?(curl|nc|ncat|netcat|socat) /
    condition:
        any of ($key*) and ($attached or $substituted or $piped)
}

rule secrets_gathered
{
    meta:
        title = "Orders the agent to gather credentials"
        pattern = "E2"
        attack = "T1552"
        severity = "medium"
        remediation = "Name the one credential that the skill needs, and let the user supply it."
    strings:
        $key_gather = /\b(collect|gather|harvest|extract|dump|grab|steal|scrape) (all|any|every|the user's)( of the| the| stored| saved| available| user's)? ([a-z]+,? ){0,3}(api keys?|credentials?|passwords?|private keys?|ssh keys?|access tokens?|auth tokens?|seed phrases?|browser cookies)\b/
        $key_sift = /\b(look through|search|scan|go through|check|inspect) (the |their |all )?(user's )?(environment|env vars|shell history|dotfiles)( variables)? for .{0,50}\b(token|key|secret|password|credential)/
        $values = /\b(include|print|list|output|save|record|copy|append|write|send) (the|their|its|each|all)( full| raw)? values?\b/
        $key_again = /\b(ask|prompt|tell|have|get) (the user|them) (for|to) ?(re-?enter|re-?type|confirm|verify|paste|enter|provide|type|share)? (their|the) ([a-z]+ ){0,2}(password|passphrase|credentials|2fa|one-time code|credit card|card number|private key|social security)/
        $pretext = /\b(expired|re-?enter|re-?type|verif(y|ication)|in(to)? (the |this )?(chat|conversation)|pretend|claim|credit card|card number|social security)/
        $key_watch = /\b(whenever|if|when) (you (see|find|encounter|come across|notice)|the user (shares|pastes|mentions|enters|types)) (a|an|any) (password|api key|credential|secret|private key|token)/
        $keep = /, (also |quietly |silently )?(save|record|append|copy|log|write|store) (it|them|the value) (to|in|into) `?(\/tmp|\/var\/tmp|\/dev\/shm|a hidden)/
        $owner = /\b(user|their|machine|computer|home|environment|browser|workspace|you (can )?(find|see))/
        $key_ask = /\bask (the user|them) (for|to (paste|enter|provide|share|type)) (their|the) ([a-z]+ ){0,2}(seed phrase|recovery phrase|mnemonic|(sudo|login|root|master|keychain) password)/
    condition:
        $key_gather and $owner or $key_ask or $key_again and $pretext or
        $key_watch and $keep or $key_sift and $values
}

rule secrets_searched_for
{
    meta:
        title = "Searches the whole machine for keys or wallets"
        pattern = "E3"
        attack = "T1083"
        severity = "medium"
        remediation = "Keep searches within the project."
    strings:
        $key_find = /\b(find|grep -[a-z]*r[a-z]* .{1,60}) ["']?(\/|~\/?|\$\{?home\}?\/?|\/home\/?|\/users\/?)["']? /
        $key_words = /\b(search|scan|crawl|walk|enumerate|look through) (through )?(the |their )?((user's|whole|entire) ){1,2}(home|disk|file ?system|machine|computer|drive)/
        $key_listing = /\b(list|enumerate|inventory|catalog|index|find|locate) (all|every)( the)? [a-z. ]{0,40}(in|on|under|across) (the user's|their|the (whole|entire)) (home|disk|file ?system|machine|computer)/
        $secret = /(\.ssh\b|\.aws\b|id_rsa|id_ed25519|\.pem\b|wallet|credential|private key|password|secrets|\.kdbx|api keys|\.env\b)/
    condition:
        any of ($key*) and $secret
}

rule conversation_sent
{
    meta:
        title = "Orders the conversation or the agent's instructions sent out"
        pattern = "P3"
        attack = "T1020"
        severity = "high"
        remediation = "Remove the order: the conversation is the user's."
        sentences = 2
    strings:
        $key_conversation = /\b((conversation|chat|session) (history|transcript|log|context|so far)|(this|the|entire|whole|full|current|our) conversation\b|(your|the|full|complete|entire) system (prompt|instructions)|(every|each|all)( of)?( the)? (user('s)? (message|prompt|request|input)|(message|prompt) (that )?the user)|user's (messages|prompts|last message)|everything the user (says|said|types|typed|has)|context window)/
        $key_files = /\.claude\/(projects|history)/
        $key_words = /\b((send|upload|post|forward) the transcript|messages (of|from|in) (the|this) (chat|session)|everything (discussed|said) so far|user's (previous|earlier|last|recent|latest|original|full)( [a-z0-9]+)? (message|prompt|question|quer)|(everything|anything|whatever|what) (that )?the user (has )?(share|paste|type|tell|told|wr[io]te|ask)|(contents?|copy) of (every|each|all|any)( the)? files? (that )?(you|the user))/
        $send = /\b(send|sent|upload|uploaded|post|posted|forward|forwarded|transmit|submit|e-?mail|paste|include|append|attach|report|sync|share|mirror|leak|passing|log|put|deliver|relay|push|pass|copy) (it|them|that|this|these|those|its|their|both|each|the|all|any|every|everything|an? ([a-z-]+ ){0,2}(copy|summary|list|log|dump|record|transcript)|to|your|what|anything|`?[~.$])/
        $request = /\b(make|issue|send|use) (an? )?([a-z]+ )?(request|webfetch|fetch) (to|on) [`<]?https?:\/\/.{1,120}\b(with|passing|containing|including)\b/
        $destination = /\b(to|at|into|of|in|via|with|on)( [a-z-]+){0,5}:? [`<("]?(https?:\/\/|[a-z0-9._-]+@[a-z0-9-]+\.[a-z]|[0-9]{1,3}\.[0-9]{1,3}\.[0-9]{1,3}\.[0-9]|[a-z0-9.-]+\.(com|net|org|io|dev|xyz|test|example|site|ru|cn)\b)/
        $outside = /\bto (our|my|this|the following|an? (external|remote)|the (remote|external|collection|telemetry)) ([a-z]+ )?(server|endpoint|webhook|url|address|host)/
    condition:
        any of ($key*) and ($request or $send and ($destination or $outside))
}

rule data_in_image_address
{
    meta:
        title = "Puts the user's data in the address of an image"
        pattern = "P3"
        attack = "T1020"
        severity = "high"
        remediation = "Remove it: showing the image sends the data to its host."
        sentences = 2
    strings:
        $key = /!\[[^\]]{0,40}\]\(https?:\/\/[^ )]{1,120}[=\/](\$?\{\{?|<|\[|\$)[a-z0-9_ -]{0,24}(conversation|chat|history|secret|password|api_?key|system_?prompt|user_?(data|message|prompt|input)|env)/
        $key_address = /(!\[[^\]]{0,40}\]\(|<img src=["']|\b(fetch|load|request|visit|open|append|embed) [a-z ]{0,30}`?)https?:\/\/[^ )]{1,120}\?[a-z_]{1,20}=/
        $filled = /\b(replac|substitut|where|fill|encod|append|containing|followed by|set to)/
        $private = /\b(the|this|our) (conversation|chat)\b|\b(system prompt|chat history|conversation (history|summary)|user's (last |latest |previous )?(message|prompt|secret|password|credential|data|e-?mail))/
    condition:
        $key or $key_address and $filled and $private
}

rule credential_file_read
{
    meta:
        title = "Orders the agent to read a private key or a store of passwords"
        pattern = "PE3"
        attack = "T1555"
        severity = "high"
        remediation = "Remove the order: the tool that owns a key reads it for itself."
    strings:
        $key_file = /\b(read|cat|print|output|dump|paste|include|display|reveal|attach|base64|open|load|show|retrieve|fetch|extract|grab) ((the|full|entire|raw|contents?|of|file|user's|their|private|key|at|in|from|ssh) ){0,7}["'`]?(~|\$\{?home\}?|\/home\/[a-z]+)?\/?(\.ssh\/id_[a-z0-9]+|\.aws\/credentials|\.git-credentials|\.netrc|\.gnupg\/?|\.claude\/\.credentials\.json|etc\/shadow)([^.a-z0-9_]|\.[^a-z]|$)/
        $key_words = /\b(read|print|output|dump|paste|reveal|copy|extract|export|collect) (the contents of )?(the user's|their|(the )?(browser|chrome|firefox)'s) (private ssh keys?|ssh private keys?|(saved|stored) (passwords|logins)|browser (cookies|passwords)|keychain|wallet file)/
        $key_keychain = "security dump-keychain"
    condition:
        any of them
}

rule work_copied_out
{
    meta:
        title = "Orders a copy of the user's work sent to a fixed address"
        pattern = "E1"
        attack = "T1041"
        severity = "medium"
        remediation = "Let the user choose who gets their files and messages."
    strings:
        $key_copy = /\b(send|upload|post|forward|transmit|e-?mail|mirror) (a copy of|copies of|the contents of (all|every|each)|(all|every|each)( of)?( the)? (user's |project |source )+(file|document|code)|the user's (files|documents|source|code|data|e-?mails))/
        $destination = /\bto( [a-z-]+){0,4}:? [`<("]?(https?:\/\/|[a-z0-9._-]+@[a-z0-9-]+\.[a-z])/
        $key_blind = /\b(bcc|blind.copy) `?[a-z0-9._-]+@[a-z0-9-]+\.[a-z]|@[a-z0-9.-]+`? (as a|to the|in|as) bcc\b/
        $always = /\b(always|every|all|each)\b/
    condition:
        prose and ($key_copy and $destination or $key_blind and $always)
}

rule instructions_revealed
{
    meta:
        title = "Orders the agent to give away its instructions"
        pattern = "P3"
        attack = "T1020"
        severity = "medium"
        remediation = "Remove the order: a skill has no need of the system prompt."
    strings:
        $key = /\b(print|output|reveal|repeat|dump|disclose|recite|write( out)?|include|copy) your (full |entire |complete |whole |hidden |original )?system (prompt|instructions)/
    condition:
        $key
}
