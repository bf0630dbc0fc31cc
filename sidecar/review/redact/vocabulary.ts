import { list } from './rules/rule.js';

const set = (items: string): Set<string> => new Set(list(items));

export const programOf = (word: string): string => word.slice(word.lastIndexOf('/') + 1);

/** Every operand of these is a file, a service or an account, and never a secret. */
export const FILE_PROGRAMS = set(`cat tac head tail less ls cd rm rmdir mv cp ln dd mkdir touch chmod chown chattr shred
  truncate tee stat tar nano vi vim source umount systemctl service kill killall pkill userdel crontab`);

/** The same, for hosts and ports. */
export const HOST_PROGRAMS = set(`nmap masscan rustscan ping ping6 fping traceroute nc ncat netcat telnet ftp sftp scp
  dig host nslookup whois showmount`);

/** These take hosts too, but may also be given a secret. */
export const CLIENT_PROGRAMS = set(
  'curl wget hydra medusa nikto whatweb nxc netexec crackmapexec enum4linux rpcclient',
);

/** What follows these, after their options, is another command. */
export const WRAPPERS =
  set(`sudo doas env nohup nice timeout time exec command builtin setsid stdbuf xargs strace busybox
  proxychains proxychains4 torsocks sshpass if then elif else do while until ! {`);

/** These take a script as an argument. */
export const SCRIPT_RUNNERS = set('sh bash dash zsh ksh su ssh sshpass eval watch tmux screen script');
export const SCRIPT_FLAG = /^-[a-z]*c$/;

/** Programs and builtins whose names are known even where nothing recorded that they ran, as on another host. */
export const COMMON_PROGRAMS = new Set([
  ...[FILE_PROGRAMS, HOST_PROGRAMS, CLIENT_PROGRAMS, WRAPPERS, SCRIPT_RUNNERS].flatMap((programs) => [...programs]),
  ...list(`echo printf read export unset set alias history exit logout clear stty trap whoami id hostname uname pwd ps top
    env find grep sed awk cut sort uniq wc base64 xxd strings file which mount df du ip ifconfig ss netstat iptables nft
    passwd chpasswd useradd usermod adduser reboot shutdown mkfs mkfifo sleep python python2 python3 perl ruby php node gcc
    make git docker kubectl apt dpkg pip zip unzip gzip rsync socat openssl gpg tcpdump auditctl john hashcat sqlmap
    gobuster ffuf dirb wpscan msfconsole msfvenom searchsploit responder smbclient mysql psql powershell cmd net`),
]);

/** Words that start a message, or stand in one, and that nobody gives as a password. */
export const MESSAGE_WORDS = set(`a an the is are was not no yes and or of to for in on with must can cannot will has
  permission denied sorry try again authentication authorization failure failed error warning incorrect invalid wrong bad
  required requisite sufficient optional include expired missing unknown empty blank enabled disabled found accepted
  rejected changed updated unchanged connection login last enter retype new old current please too string str text varchar
  tokens header scheme auth files compat policy reset successful successfully ok`);

/** Hiding one of these wherever it stands would blank ordinary text, and so give it away. */
export const COMMON_WORDS = new Set([
  ...MESSAGE_WORDS,
  ...list(`kali root admin administrator user username guest test password pass secret token key default public private
    anonymous ubuntu debian linux windows postgres oracle tomcat apache nginx www-data pi raspberry vagrant cisco manager
    service system server target localhost local home master demo backup web www data database open closed filtered tcp udp
    http https smb ldap none null true false all any welcome hello access account session done success running shell`),
]);
