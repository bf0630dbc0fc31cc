/** The result of one of `doctor`'s checks. */
export interface Check {
  /** `warn`: the user should look at it, or it could not be checked. `fail`: a lab or a source will not work. */
  state: 'ok' | 'warn' | 'fail';
  detail: string;
  remedy?: string;
}

export const ok = (detail: string): Check => ({ state: 'ok', detail });
export const warn = (detail: string, remedy?: string): Check => ({ state: 'warn', detail, remedy });
export const fail = (detail: string, remedy: string): Check => ({ state: 'fail', detail, remedy });

/** WSL2 starts each distribution, Docker Desktop's among them, in a PID namespace of its own. */
export const isWsl = (kernel: string): boolean => /microsoft/i.test(kernel);

export const NESTED = 'in a nested PID namespace, where the kernel refuses audit control';
export const LEAVE_NESTING = 'for audit and pacct, run the lab on a Linux host or in a full virtual machine';
