import { nodeRef } from '../../graphql/node.ts';
import { findOrganization } from './service.ts';

export const OrganizationRef = nodeRef('Organization', findOrganization);
