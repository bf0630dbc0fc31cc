/** What the recorder guarantees against root in an ordinary container. */
const PROTECTIONS = {
  evidence: 'root in Kali cannot read or change the evidence',
  relay: "an open session's bytes cannot go around the recorder",
  audit: 'no process of a session can leave its audit session, or stop the kernel sources',
  isolation: 'nothing of the host or other containers enters the evidence, or reaches Kali',
} as const;
export type Protection = keyof typeof PROTECTIONS;

/** Whatever lets Kali become root on the host takes all of them away. */
const ALL = Object.keys(PROTECTIONS) as Protection[];

/** What a container may have been given, and the protections that each takes away. */
export const EXPOSURES = {
  privileged: ALL,
  SYS_ADMIN: ALL,
  SYS_MODULE: ALL,
  SYS_RAWIO: ALL,
  SYS_PTRACE: ['relay'],
  AUDIT_CONTROL: ['audit'],
  DAC_READ_SEARCH: ['evidence', 'isolation'],
  PERFMON: ['evidence', 'isolation'],
  'engine-socket': ALL,
  'host-files': ALL,
  'host-devices': ALL,
  'unmasked-proc': ALL,
  'host-pids': ALL,
  'shared-pids': ['isolation'],
  'host-network': ['isolation'],
  'shared-network': ['isolation'],
} satisfies Record<string, Protection[]>;
export type Exposure = keyof typeof EXPOSURES;

/** Exposures as the evidence stores them. The names are plain strings there, so that a later release may add some. */
export interface Exposed {
  by: string[];
  voids: string[];
}

export function exposedBy(exposures: readonly Exposure[]): Exposed | undefined {
  const voids = ALL.filter((name) =>
    exposures.some((exposure) => (EXPOSURES[exposure] as Protection[]).includes(name)),
  );
  return exposures.length > 0 ? { by: [...new Set(exposures)], voids } : undefined;
}

export const describeProtection = (name: string): string =>
  Object.hasOwn(PROTECTIONS, name) ? PROTECTIONS[name as Protection] : name;

export const describeExposed = ({ by, voids }: Exposed): string =>
  `Kali had ${by.join(', ')}, so these protections were void: ${voids.map(describeProtection).join('; ')}`;
