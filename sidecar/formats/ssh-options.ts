/** The letters of ssh's options that take a value. */
export const SSH_VALUED = 'BbcDEeFIiJLlmOoPpQRSWw';
