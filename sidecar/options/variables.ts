/** The environment variable of a setting: `sshPort` is `APTL_CAPTURE_SSH_PORT`. */
export const variableOf = (key: string): string => `APTL_CAPTURE_${key.replace(/[A-Z]/g, '_$&').toUpperCase()}`;

/** Without white space or a byte order mark around it. An empty one counts as unset: compose passes them on so. */
export const readVariable = (name: string, env = process.env): string | undefined => env[name]?.trim() || undefined;

/** Where harvests go, unless an option says otherwise. */
export const defaultStateDir = (): string => readVariable('APTL_STATE_DIR') ?? '.aptl';
