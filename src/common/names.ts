export const HANDLE = /^[a-z0-9][\w.-]{0,63}$/i;

export const TOOL_NAME = /^[^\s\p{C}]{1,256}$/u;
