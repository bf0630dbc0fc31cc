declare const brand: unique symbol;

/**
 * Text that may be shown: it has been through the redactor, or it is the product's own. The functions that write
 * output take nothing else, and the linter lets only this folder make one.
 */
export type Redacted = string & { readonly [brand]: 'redacted' };
