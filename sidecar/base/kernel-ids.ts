/** The kernel's "none", for a login uid and for an audit session. */
export const UNSET_ID = 2 ** 32 - 1;
export const MAX_ID = UNSET_ID - 1;
