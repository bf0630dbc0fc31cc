import { privateKeyBodies } from './private-key.js';
import {
  atEnd,
  BEFORE_EQUALS,
  BEFORE_NEXT_ITEM,
  list,
  pattern,
  raw,
  SECRET_NAME,
  SECRET_WORD,
  secretNameCues,
  STRING,
  type Rule,
} from './rule.js';

const HEADER = raw`(?:authorization|x-api-key|x-auth-token)`;
const SCHEME = raw`(?:basic|bearer|digest|negotiate|ntlm|token|apikey)`;
/** From a header's name to its value, in a request or in code. */
const TO_VALUE = raw`(?::[ \t]{0,8}|\\?['"] {0,4}[:,] {0,4}\\?['"])`;
const COOKIE = raw`[\w.%-]{1,128}=(?:"[^\s"]{0,4096}"(?=;|\s|'|$)|[^\s;'"\x60|\\]*)`;
const NAME = raw`(?:${SECRET_WORD}|pwd|_pw|(?:auth|app|salt|nonce|in)_key|_salt)`;

/** Secrets in configuration, code and HTTP, and those whose own form gives them away. */
export const STORED_RULES: Rule[] = [
  {
    name: 'line-of-settings',
    example: 'DB_PASSWORD=«p<ss;1&»',
    ...secretNameCues(BEFORE_EQUALS),
    pattern: pattern(raw`^(?:export )?[\w.-]{0,64}?${SECRET_NAME}=(?!['"]|\S*[&;]\w+=)(\S+)(?<!;)\s*$`),
  },
  {
    name: 'quoted-field',
    example: '{"user": "a", "jwt": "«hunter2»"}',
    ...secretNameCues(raw`(?:\\?['"])?\]?[ \t]{0,32}[:=]`, '_salt', '"auth'),
    pattern: pattern(
      raw`(?:${NAME}|(?<=")auth(?="))(?:\\?['"])?\]?[ \t]{0,32}(?::=?|=>|(?<=[ \t'"\]])=|=(?=[ \t]))[ \t]{0,32}(${STRING})`,
    ),
  },
  {
    name: 'field',
    example: 'password:«hunter2»',
    ...secretNameCues(raw`(?: content|-data)?[ \t]{0,33}[:=]`),
    pattern: pattern(
      raw`(?<![/\\]\w{0,16})(?:pass(?:word|phrase|code)|(?<![a-z])(?:passwd|pass|pwd|psk)(?<!ask-pass)|requirepass|secret|token|jwt|` +
        raw`(?:api|access|secret|auth|private)[_ -]?key|key content|client-key-data)(?<!NOPASSWD)` +
        raw`(?:[ \t]{0,32}(?::(?!:)|[ \t]=>?(?!=))|=(?=[ \t]))[ \t]{0,32}(?!//)([^\s'"][^\s'"]*(?:'\w[^\s'"]*)?)`,
    ),
    maybeProse: true,
  },
  {
    name: 'sentence',
    example: 'The password for bob is «hunter2»',
    cues: ['password', 'passphrase', 'creds', 'credentials'],
    pattern: pattern(
      raw`\bpass(?:word|phrase)(?: (?:for|of) \S{1,64})? (?:is|was|found|(?:re)?set to|changed to)(?: now)?` +
        raw`(?::? +(${STRING})|: +(\S+)| +(?=[a-z]{0,32}[\d@!#$_])(?!\d{1,3}\b)(\S+))|` +
        raw`\bcred(?:ential)?s(?: found| are)?:? +[\w.\\@-]{1,64}(?::| / )(?!//)([^\s'"]+)`,
    ),
    maybeProse: true,
  },
  {
    name: 'constant',
    example: "define('DB_PASSWORD', '«hunter2»');",
    ...secretNameCues(BEFORE_NEXT_ITEM, '_salt'),
    pattern: pattern(raw`\( ?\\?['"][\w.-]{0,64}?${NAME}\\?['"] {0,8}, {0,32}(${STRING}) ?\)`),
  },
  {
    name: 'call',
    example: "mysqli_connect('db', 'root', '«hunter2»', 'shop')",
    cues: list('connect mysqli pdo( login( auth credential( password('),
    pattern: pattern(
      raw`(?:(?:mysqli?_p?connect|mysqli|PDO|getConnection) ?\( ?[^,\n]{1,200}, ?[^,\n]{1,64}, ?|` +
        raw`(?:\.login|BasicAuth|NtlmAuth|auth ?= ?|NetworkCredential)\([^,()\n]{1,64}, ?|set_?Password\()(${STRING})`,
    ),
  },
  {
    name: 'element',
    example: '<password>«hunter2»</password>',
    ...secretNameCues(raw`(?: [^<>\n]{0,128})?>`, '_salt'),
    pattern: pattern(
      raw`<(?:[\w:.-]{0,32}?(?:${NAME}|keyMaterial))(?: [^<>\n]{0,128})?>(?:<value>|<!\[CDATA\[)?([^<\n]{1,4096}?)(?:\]\]>)?</`,
    ),
  },
  {
    name: 'attribute',
    example: '<add key="DbPassword" value="«hunter2»"/>',
    cues: ['value='],
    pattern: pattern(raw`\b(?:name|key)=['"][\w.:-]{0,64}?${NAME}['"] +value=(${STRING})`),
  },
  {
    name: 'directive',
    example: 'machine target login bob password «hunter2»',
    cues: list('password requirepass masterauth bindpw rootpw auth_pass secret community'),
    pattern: pattern(
      raw`(?:\b(?:login|machine) +\S{1,128} +password|^\s{0,16}(?:requirepass|masterauth|bindpw|rootpw|auth_pass)|` +
        raw`^(?:enable|username \S{1,64}(?: privilege \d+)?) (?:secret|password)(?: \d)?|^snmp-server community)[ \t]+(\S+)|` +
        raw`^\s{0,16}password[ \t]+(?:\d )?(\S+)\s*$`,
      '',
    ),
    maybeProse: true,
  },
  {
    name: 'setting-by-name',
    example: 'aws configure set aws_secret_access_key «hunter2»',
    cues: ['set '],
    pattern: pattern(
      raw`\bset +(?:aws_secret_access_key|aws_session_token|requirepass|password +(?!for |to )[\w.$-]{1,64}(?= +['"]))` +
        raw` +(${STRING}|[^\s'";|&]+)`,
    ),
  },
  {
    name: 'pgpass',
    example: 'db:5432:shop:bob:«hunter2»',
    cues: [':5432:'],
    pattern: pattern(raw`^[\w.*-]{1,128}:5432:[\w*-]{1,64}:[\w*-]{1,64}:(\S+)`),
  },
  {
    name: 'authorization',
    example: 'curl -H "Authorization: Basic «YTpi»" http://target/',
    cues: list('authorization x-api-key x-auth-token'),
    pattern: pattern(raw`${HEADER}${TO_VALUE}(?:${SCHEME} +|(?!${SCHEME}\b))([\w.~+/=:!@#%*-]+)`),
    holds: 'base64-pair',
    maybeProse: true,
  },
  {
    name: 'bearer',
    example: 'send Bearer «abc123def» with it',
    cues: ['bearer '],
    pattern: pattern(raw`\bBearer +(?!\w{1,16}=")([\w.~+/!@#-]+=*)`),
    maybeProse: true,
  },
  {
    name: 'cookie',
    example: '< Set-Cookie: «sid=abc123; Path=/»',
    cues: ['cookie'],
    pattern: pattern(raw`cookie${TO_VALUE}(${COOKIE}(?:; ?${COOKIE}){0,64}|[\w.%+/-]{16,})`),
    holds: 'cookies',
  },
  {
    name: 'jwt',
    example: 'got «eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln» back',
    cues: ['eyj'],
    atCue: atEnd(/(?<=(?<![\w-])eyJ)/y),
    pattern: pattern(raw`(?<![\w-])(eyJ[\w-]{4,}\.[\w-]{2,}\.[\w-]*)`, ''),
  },
  {
    name: 'service-token',
    example: 'id «AKIAABCDEFGHIJKLMNOP» and «ghp_abcdefghijklmnopqrstuvwxyz»',
    cues: list('akia asia ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xox sk- k_live_ aiza hvs. npm_ ya29.'),
    pattern: pattern(
      raw`(?<![\w-])((?:AKIA|ASIA)[A-Z0-9]{16}|npm_[A-Za-z0-9]{36}|(?:gh[pousr]_|github_pat_|glpat-|xox[abp]-|` +
        raw`sk-(?!ssh-|ecdsa-)|[sr]k_live_|AIza|hvs\.|ya29\.)[\w-]{20,})`,
      '',
    ),
  },
  {
    name: 'private-key',
    example: `-----BEGIN EC PRIVATE KEY-----\n«${'TWFkZSB1cC4g'.repeat(5)}»\n«Tm8u»\n-----END EC PRIVATE KEY-----`,
    cues: ['private key', 'private-lines'],
    find: privateKeyBodies,
  },
];
