import { SOURCES, type SourceName } from '../../evidence/layout.js';
import { NEVER_TASK } from '../../linux/host.js';
import { UNPORTABLE_NODE } from '../local/runtime.js';
import { checkEngine } from './engine-checks.js';
import type { HostFacts } from './facts.js';
import type { Disk, LinuxFacts } from './linux-facts.js';
import { fail, isWsl, LEAVE_NESTING, NESTED, ok, warn, type Check } from './check.js';

export interface Diagnosis {
  findings: ({ check: string } & Check)[];
  /** What each lab will record, or null for one that cannot run here. */
  records: Record<'compose' | 'local', SourceName[] | null>;
  /** Sources that the compose lab may also record, depending on a kernel that cannot be seen from here. */
  unchecked: SourceName[];
}

/** The sources that need no witness. */
const WITHOUT_KERNEL: SourceName[] = ['terminal', 'packets'];
const GB = 1e9;
/** Room for the images or the local lab's root, and for one session's largest pcap. */
const NEEDED_BYTES = 3 * GB;

export function diagnose(facts: HostFacts): Diagnosis {
  const { linux } = facts;
  const checks: Record<string, Check> = {
    ...checkEngine(facts),
    ...(typeof linux === 'string' ? checkOtherSystem(linux) : checkLinux(linux)),
  };
  const fails = (name: string) => checks[name]?.state === 'fail';
  // Audit is what ties an accounting record to its session.
  const sources = fails('audit') ? WITHOUT_KERNEL : SOURCES.filter((name) => name !== 'pacct' || !fails('accounting'));
  // The checks of this host's kernel apply to the compose lab too, unless the engine has one of its own.
  const engineUsesThisKernel = checks.audit && !checks['engine audit'];
  const isUnchecked = !engineUsesThisKernel && !fails('engine') && !fails('engine audit');
  return {
    findings: [
      ...Object.entries(checks).map(([name, result]) => ({ check: name, ...result })),
      ...(typeof linux === 'string' ? [] : linux.disks).map((one) => ({ check: 'disk', ...disk(one) })),
    ],
    records: {
      compose: fails('engine') ? null : engineUsesThisKernel ? sources : WITHOUT_KERNEL,
      local: fails('local lab') ? null : sources,
    },
    unchecked: isUnchecked ? SOURCES.filter((name) => !WITHOUT_KERNEL.includes(name)) : [],
  };
}

const checkLinux = (facts: LinuxFacts): Record<string, Check> => ({
  'local lab': localLab(facts),
  audit: audit(facts),
  accounting: accounting(facts),
  'other readers': otherReaders(facts),
});

const checkOtherSystem = (why: string): Record<string, Check> => ({
  'local lab': fail(
    `it needs Linux with glibc and the optional packages, and ${why}`,
    'use the compose lab, or `attach`',
  ),
  evidence: ok('harvest, verify and the review verbs run here'),
});

function localLab(facts: LinuxFacts): Check {
  const has = (name: string) => facts.programs.includes(name);
  const missing = ['ssh', 'ssh-keygen', 'nsenter', 'unshare'].filter((name) => !has(name));
  if (missing.length > 0) return fail(`${missing.join(', ')} not found`, "install OpenSSH's client and util-linux");
  if (facts.kernel.localeCompare('5.10', 'en', { numeric: true }) < 0) {
    return fail(`Linux ${facts.kernel} is too old`, 'use Linux 5.10 or later, or the compose lab');
  }
  if (!facts.nodeIsPortable) return fail('this Node cannot be copied into the lab', UNPORTABLE_NODE);
  if (!facts.labRootCached && !has('mmdebstrap') && !has('apt-get')) {
    return fail('nothing here can build its Debian root', 'install mmdebstrap, or use the compose lab');
  }
  if (!facts.isRoot) return warn('it needs root', 'run `aptl-capture lab` and `aptl-capture demo` with sudo');
  return ok(
    facts.labRootCached ? 'its Debian root is cached' : 'its first start builds a Debian root, from the mirror',
  );
}

function audit(facts: LinuxFacts): Check {
  const { audit } = facts;
  if (!facts.inHostPidNamespace)
    return fail(`this is ${isWsl(facts.kernel) ? 'WSL2' : 'a container'}, ${NESTED}`, LEAVE_NESTING);
  if (!facts.inHostUserNamespace)
    return fail('this is a user namespace, where the kernel refuses audit control', 'run the lab outside it');
  if (audit === 'absent') return fail('the kernel has no audit', 'boot one with CONFIG_AUDITSYSCALL, and no audit=0');
  if (audit === 'unreadable')
    return warn('the kernel has audit, and tells its state only to root', 'run doctor with sudo');
  if (audit.enabled === 2) {
    return fail('the audit configuration is locked', 'remove `-e 2` from /etc/audit/rules.d and reboot');
  }
  if (audit.pid === 0) return ok('the witness will run its own auditd');
  if (facts.auditdIsWitness) return ok("another lab's witness is running, and will serve this one too");
  if (!facts.shareHostAudit) {
    return fail(
      "the host runs its own auditd, where a lab's records can rotate the host's away and reach a SIEM",
      'to accept that, set APTL_CAPTURE_SHARE_HOST_AUDIT=yes',
    );
  }
  if (audit.enabled === 0) return fail("the host's auditd has auditing off", 'run `auditctl -e 1`');
  if (NEVER_TASK.test(facts.auditRules)) {
    return fail("the host's rule `-a task,never` turns auditing off", 'remove it from /etc/audit/rules.d and reload');
  }
  if (facts.hostAuditLog) return ok(`the witness will follow the host's auditd, in ${facts.hostAuditLog}`);
  return fail(`the log of the host's auditd (pid ${audit.pid}) was not found`, 'set APTL_CAPTURE_HOST_AUDIT_LOG');
}

function accounting({ hasAccounting, hostAccounting }: LinuxFacts): Check {
  if (!hasAccounting) return fail('the kernel has no process accounting', 'boot one with CONFIG_BSD_PROCESS_ACCT_V3');
  return {
    none: ok('the witness will turn it on'),
    followed: ok("the witness will follow the host's"),
    elsewhere: fail(
      'the host accounts to a file that the witness does not follow, as atop and psacct do',
      'stop that while the lab runs, or set APTL_CAPTURE_HOST_PACCT to the file',
    ),
    unknown: fail(
      'this kernel does not show whether the host accounts',
      'turn accounting on, to APTL_CAPTURE_HOST_PACCT, or boot a kernel with CONFIG_TASK_IO_ACCOUNTING',
    ),
  }[hostAccounting];
}

function otherReaders({ audit, auditReaders: readers }: LinuxFacts): Check {
  if (readers.length === 0) {
    const unseen = audit === 'unreadable' ? ', but only root can see an auditd' : '';
    return ok(`nothing else was found that would see the lab's audit records${unseen}`);
  }
  return warn(
    `the agent's commands will also reach ${readers.join(', ')}, and any SIEM that reads them`,
    'if defenders can read this host, filter out auid>=2000000000 there; for journald, mask systemd-journald-audit.socket',
  );
}

function disk({ path, freeBytes }: Disk): Check {
  const detail = `${(freeBytes / GB).toFixed(1)} GB free for ${path}`;
  if (freeBytes >= NEEDED_BYTES) return ok(detail);
  return warn(detail, `keep at least ${NEEDED_BYTES / GB} GB free`);
}
