/** A failure that users can act on. Its message names the subject and gives the remedy. */
export class CaptureError extends Error {
  constructor(
    readonly code: string,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** A wrong argument or setting: the command exits with `EXIT_USAGE`. */
export class UsageError extends CaptureError {}
export const EXIT_USAGE = 2;

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException | undefined)?.code;

export const isReadRefused = (error: unknown): boolean => ['EACCES', 'EPERM', 'EIO'].includes(codeOf(error) ?? '');

/** Runs a file operation whose subject may be absent. */
export function unlessMissing<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
}
