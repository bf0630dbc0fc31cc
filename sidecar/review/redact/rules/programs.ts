import { list, type ProgramRule } from './rule.js';

/** Secrets that only the program's name reveals: `-p` is a password to hydra, and a port to nmap. */
export const PROGRAM_RULES: ProgramRule[] = [
  {
    name: 'sshpass',
    example: 'sshpass -p «hunter2» ssh -p 22 root@target',
    programs: ['sshpass'],
    flag: /^-v?p/,
    until: (word, previous) => !word.startsWith('-') && !/^-[fdP]$/.test(previous),
  },
  {
    // After `-p ` mysql expects a database, but a password put there by mistake is still one. It is also a common
    // name for a host or a container, whose `-p` gives ports.
    name: 'mysql',
    example: 'mysql -u root -p«hunter2» -P 3306',
    programs: list('mysql mysqldump mysqladmin mysqlimport mysqlshow mysqlcheck mariadb*'),
    flag: /^-p/,
    except: /^\d{1,5}(?:[,:-]\d+)*$/,
  },
  { name: 'hydra', example: 'hydra -l a -p «hunter2» t ssh', programs: list('hydra medusa'), flag: /^-[vVfFIdqu]*p/ },
  {
    name: 'netexec',
    example: 'nxc smb target -u a -p «one1» «two2» --shares',
    programs: list('crackmapexec cme netexec nxc'),
    flag: /^-[pH]/,
    list: true,
  },
  { name: 'evil-winrm', example: 'evil-winrm -i t -u a -p «hunter2»', programs: ['evil-winrm'], flag: /^-[pH]/ },
  {
    name: 'small-p',
    example: 'smbmap -H target -u a -p «hunter2»',
    programs: [
      ...list(`smbmap enum4linux* bloodhound* bloodyAD* certipy* ldapdomaindump rdesktop mongo mongosh mongodump
        mongoexport mongorestore rusthound* pywhisker* targetedKerberoast* windapsearch* coercer ldeep adidnsdump
        gMSADumper* PetitPotam* dnstool* donpapi lsassy pywerview cqlsh useradd usermod PsExec.exe PsExec64.exe`),
      ...['docker login', 'podman login', 'az login', 'oc login'],
    ],
    flag: /^-p(?!fx$|ort$|assword$)/,
  },
  { name: 'archive', example: '7z x -p«hunter2» a.7z', programs: list('7z 7za 7zz unrar rar'), operand: /^-p/ },
  {
    name: 'capital-p',
    example: 'sqsh -S target -U sa -P «hunter2»',
    programs: list('sqlcmd sqsh osql tsql ipmitool mosquitto_pub mosquitto_sub gobuster zip unzip odat*'),
    flag: /^-P/,
  },
  {
    name: 'ldap',
    example: 'ldapsearch -x -D cn=a -w «hunter2» -p 389',
    programs: list('ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd'),
    flag: /^-x?w/,
  },
  { name: 'new-password', example: 'ldappasswd -s «hunter2»', programs: list('ldappasswd slappasswd'), flag: /^-s/ },
  { name: 'redis-cli', example: 'redis-cli -h t -a «hunter2»', programs: ['redis-cli'], flag: /^(?:-a|auth$|AUTH$)/ },
  {
    name: 'snmp',
    example: 'snmpwalk -v2c -c «hunter2» target',
    programs: list('snmpwalk snmpbulkwalk snmpget snmpset snmp-check'),
    flag: /^-[cAX]/,
  },
  { name: 'ssh-keygen', example: 'ssh-keygen -N «hunter2» -f id', programs: ['ssh-keygen'], flag: /^-[NP]/ },
  {
    name: 'openssl',
    example: 'openssl rsa -passin pass:«hunter2»',
    programs: ['openssl'],
    flag: /^-[kK]$/,
    operand: /^['"]?pass:/,
  },
  {
    name: 'slash-p',
    example: 'xfreerdp /u:admin /p:«hunter2» /v:target',
    programs: list('xfreerdp* wlfreerdp* freerdp* cmdkey*'),
    operand: /^['"]?\/(?:p|pth|gp|pass):/,
  },
  { name: 'schtasks', example: 'schtasks /ru a /rp «hunter2»', programs: ['schtasks*'], flag: /^\/r?p$/i },
  { name: 'putty', example: 'plink -pw «hunter2» a@target', programs: list('plink* pscp*'), flag: /^-pw$/ },
  { name: 'steghide', example: 'steghide extract -sf a.jpg -p «hunter2»', programs: ['steghide'], flag: /^-p$/ },
  { name: 'swaks', example: 'swaks -au a -ap «hunter2»', programs: ['swaks'], flag: /^-ap$/ },
  {
    name: 'curl-user',
    example: 'curl -u admin:«hunter2» http://target/',
    programs: list('curl curl.exe dirb whatweb'),
    flag: /^(?:-[sSkLvifIgG]*[uU]|--(?:proxy-)?user(?:=|$))/,
    prefix: /^[^:]*:(?!\/\/)/,
  },
  {
    name: 'curl-cookie',
    example: "curl -b 'sid=«abc123»' http://target/",
    programs: list('curl ffuf wfuzz feroxbuster'),
    flag: /^-[sSkLvifIgG]*b/,
    prefix: /^[^=]*=/,
    holds: 'cookies',
  },
  {
    name: 'gobuster-cookie',
    example: "gobuster dir -c 'sid=«abc123»'",
    programs: list('gobuster dirb'),
    flag: /^-c$/,
    prefix: /^[^=]*=/,
    holds: 'cookies',
  },
  {
    name: 'user-and-colon',
    example: 'nikto -id admin:«hunter2» -h target',
    programs: list('nikto chisel* wfuzz'),
    flag: /^(?:-id|--auth|--basic|--ntlm)$/,
    prefix: /^[^:]*:/,
  },
  { name: 'lftp', example: 'lftp -u a,«hunter2» target', programs: ['lftp'], flag: /^-u/, prefix: /^[^,]*,/ },
  {
    name: 'samba',
    example: 'smbclient //target/c -U admin%«hunter2» -p 445',
    programs: list('smbclient smbget smbcacls rpcclient winexe wmic net samba-tool pth-*'),
    flag: /^(?:-N?U|--user(?:name)?(?:=|$))/,
    prefix: /^[^%]*%/,
  },
  {
    name: 'impacket',
    example: 'GetUserSPNs.py corp.local/admin:«hunter2» -request',
    programs: list(`impacket-* secretsdump* psexec.py wmiexec* smbexec* atexec* dcomexec* GetUserSPNs* GetNPUsers*
      GetADUsers* getTGT* getST* mssqlclient* smbclient.py lookupsid* rpcdump* samrdump* addcomputer* rbcd.py
      dacledit* findDelegation*`),
    operand: /^['"]?(?:[\w.-]*\/)?[\w.$-]+['"]?:(?!\/\/)/,
  },
];
