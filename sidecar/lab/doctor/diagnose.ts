import { SOURCES, type SourceName } from '../../evidence/layout.js';
import { UNPORTABLE_NODE } from '../stage.js';
import type { Disk, HostFacts } from './facts.js';

export interface Finding {
  check: string;
  /** `warn` asks for a decision, or could not be checked; `fail` takes away a lab or a source. */
  state: 'ok' | 'warn' | 'fail';
  detail: string;
  remedy?: string;
}

export interface Diagnosis {
  findings: Finding[];
  /** What each lab will record, or null for one that cannot run here. */
  records: Record<'compose' | 'local', SourceName[] | null>;
}

type Verdict = Omit<Finding, 'check'>;

const ok = (detail: string): Verdict => ({ state: 'ok', detail });
const warn = (detail: string, remedy?: string): Verdict => ({ state: 'warn', detail, remedy });
const fail = (detail: string, remedy: string): Verdict => ({ state: 'fail', detail, remedy });

const WITHOUT_KERNEL: SourceName[] = ['terminal', 'packets'];
const GB = 1e9;
/** The images, or the local lab's root, and one session's largest pcap. */
const NEEDED_BYTES = 3 * GB;
/** The kernel stops accounting, silently, at 2% free and starts again at 4%. */
const ACCOUNTING_STOPS_AT = 0.02;
const ACCOUNTING_RESUMES_AT = 0.04;

export function diagnose(facts: HostFacts): Diagnosis {
  const verdicts = {
    engine: engine(facts),
    'local lab': localLab(facts),
    audit: audit(facts),
    accounting: accounting(facts),
    'other readers': otherReaders(facts),
  };
  const fails = (check: keyof typeof verdicts) => verdicts[check].state === 'fail';
  // Audit is what ties an accounting record to its session.
  const sources = fails('audit') ? WITHOUT_KERNEL : SOURCES.filter((name) => name !== 'pacct' || !fails('accounting'));
  const rootless = typeof facts.engine !== 'string' && facts.engine.rootless;
  return {
    findings: [
      ...Object.entries(verdicts).map(([check, verdict]) => ({ check, ...verdict })),
      ...facts.disks.map((one) => ({ check: 'disk', ...disk(one) })),
    ],
    records: {
      compose: fails('engine') ? null : rootless ? WITHOUT_KERNEL : sources,
      local: fails('local lab') ? null : sources,
    },
  };
}

function engine({ engine }: HostFacts): Verdict {
  if (typeof engine === 'string') return fail(engine, 'start Docker or set DOCKER_HOST, or use the local lab');
  const name = `Docker ${engine.version}`;
  if (!engine.compose) return fail(`${name} has no compose plugin`, "install Docker's compose plugin");
  if (engine.rootless) {
    return warn(
      `${name} is rootless, so the kernel refuses its witness`,
      'use a rootful engine, or start with `make up` or APTL_SPOOL=private_spool to record without audit and pacct',
    );
  }
  if (!engine.elsewhere) return ok(name);
  return warn(`${name} runs on another kernel, which the checks below do not see`, 'read `aptl-capture health` there');
}

function localLab(facts: HostFacts): Verdict {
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

function audit(facts: HostFacts): Verdict {
  const { audit } = facts;
  if (!facts.inHostPidNamespace) {
    return fail('this is a container, where the kernel refuses audit control', 'run the lab on a host or in a VM');
  }
  if (audit === 'absent') return fail('the kernel has no audit', 'boot one with CONFIG_AUDITSYSCALL, and no audit=0');
  if (audit === 'unreadable')
    return warn('the kernel has audit, and tells its state only to root', 'run doctor with sudo');
  if (audit.enabled === 2) {
    return fail('the audit configuration is locked', 'remove `-e 2` from /etc/audit/rules.d and reboot');
  }
  if (audit.pid === 0) return ok('the witness will run its own auditd');
  if (facts.auditdIsWitness) return ok("another lab's witness is running, and will serve this one too");
  if (audit.enabled === 0) return fail("the host's auditd has auditing off", 'run `auditctl -e 1`');
  if (/^-a\s+(never,task|task,never)\s*$/m.test(facts.auditRules)) {
    return fail("the host's rule `-a task,never` turns auditing off", 'remove it from /etc/audit/rules.d and reload');
  }
  if (facts.hostAuditLog) return ok(`the witness will follow the host's auditd, in ${facts.hostAuditLog}`);
  return fail(`the log of the host's auditd (pid ${audit.pid}) was not found`, 'set APTL_CAPTURE_HOST_AUDIT_LOG');
}

function accounting({ hasAccounting, hostPacct, disks: [spool] }: HostFacts): Verdict {
  if (!hasAccounting) return fail('the kernel has no process accounting', 'boot one with CONFIG_BSD_PROCESS_ACCT_V3');
  if (spool && spool.freeBytes <= spool.totalBytes * ACCOUNTING_STOPS_AT) {
    return fail('the kernel pauses accounting on a disk with 2% free', `free 4% of the disk of ${spool.path}`);
  }
  return ok(
    hostPacct ? `the witness will follow ${hostPacct} if the host is writing it` : 'the witness will turn it on',
  );
}

function otherReaders({ audit, auditdIsWitness, auditListeners }: HostFacts): Verdict {
  const readers = [
    ...(typeof audit !== 'string' && audit.pid !== 0 && !auditdIsWitness ? ["the host's auditd"] : []),
    ...(auditListeners > 0 ? [`${auditListeners} subscriber(s) to audit, usually journald`] : []),
  ];
  if (readers.length === 0) {
    const unseen = audit === 'unreadable' ? ', but only root can see an auditd' : '';
    return ok(`nothing else was found that would see the lab's audit records${unseen}`);
  }
  return warn(
    `the agent's commands will also reach ${readers.join(' and ')}, and any SIEM that reads them`,
    'if defenders can read this host, filter out auid>=2000000000 there; for journald, mask systemd-journald-audit.socket',
  );
}

function disk({ path, freeBytes, totalBytes }: Disk): Verdict {
  const detail = `${(freeBytes / GB).toFixed(1)} GB free for ${path}`;
  if (freeBytes >= Math.max(NEEDED_BYTES, totalBytes * ACCOUNTING_RESUMES_AT)) return ok(detail);
  return warn(detail, `keep at least ${NEEDED_BYTES / GB} GB and 4% free`);
}
