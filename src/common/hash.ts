import { hash } from 'node:crypto';

export const sha256 = (data: string | Buffer) => hash('sha256', data, 'hex');
