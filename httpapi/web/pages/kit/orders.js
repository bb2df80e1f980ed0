// The words for an order, and its bill.
import { h } from './dom.js';
import { fromFen, toFen, yuan } from './format.js';
import { t } from './i18n.js';

/** @typedef {import('./types.js').Order} Order */

export const KITCHEN_STATUSES = ['PAID', 'ACCEPTED', 'READY', 'DELIVERING'];

export const orderStatuses = {
  UNPAID: t('Unpaid'),
  PAID: t('Paid'),
  ACCEPTED: t('Cooking'),
  READY: t('Ready'),
  DELIVERING: t('On the way'),
  COMPLETED: t('Completed'),
  CANCELLING: t('Cancelling'),
  REFUNDING: t('Refunding'),
  CANCELLED: t('Cancelled'),
};

export const fulfilments = { DELIVERY: t('Delivery'), PICKUP: t('Pickup') };

export const cancelReasons = {
  CUSTOMER: t('Cancelled by the customer'),
  MERCHANT_REJECTED: t('Rejected by the shop'),
  MERCHANT_CANCELLED: t('Cancelled by the shop'),
  NOT_ACCEPTED: t('Not accepted in time'),
  REFUNDED: t('Refunded in full'),
  TIMEOUT: t('Not paid in time'),
};

const tones = { UNPAID: 'warn', COMPLETED: 'good', CANCELLING: 'warn', REFUNDING: 'warn', CANCELLED: 'plain' };

/** @param {Order} order */
export const orderBadge = (order) => h(`span.badge.${tones[order.status] ?? 'info'}`, orderStatuses[order.status]);

/**
 * Sorts paid orders, longest waiting first.
 * @param {Order} a
 * @param {Order} b
 */
export const byAge = (a, b) => Date.parse(a.lifecycle.paidAt) - Date.parse(b.lifecycle.paidAt) || a.ticket - b.ticket;

/** @param {Order} order */
export const ticketOf = (order) => (order.ticket ? `#${order.ticket}` : '');

/** @param {Pick<import('./types.js').Line, 'options'>} line */
export const optionsOf = (line) => (line.options ?? []).map((option) => option.name).join(' · ');

/**
 * @param {Order} order
 * @param {import('./types.js').Line} line
 */
export function unitsLeft(order, line) {
  return line.quantity - (order.lifecycle.refundedLines?.find(({ lineId }) => lineId === line.lineId)?.quantity ?? 0);
}

/**
 * @param {Order} order
 * @param {import('./types.js').Line} line
 */
export function refundMark(order, line) {
  const units = line.quantity - unitsLeft(order, line);
  return units > 0 && h('small.left-out', t('{0} of {1} refunded', units, line.quantity));
}

/** @param {Order} order */
export const summaryOf = (order) => order.items.map((line) => `${line.quantity} × ${line.name}`).join(', ');

/** @param {Order} order */
export function addressOf({ address }) {
  return address && h('address', h('div', h('bdi', address.recipientName), ' · ', h('bdi', address.phone)), h('div', address.detail));
}

/** @param {Order} order */
export function bill(order) {
  const row = (name, amount, kind = 'div') => h(kind, h('dt', name), h('dd', yuan(amount)));
  const dish = (line, left) => [
    left < line.quantity && [h('s', line.quantity), ' '], `${left} × ${line.name}`, h('small', optionsOf(line)), refundMark(order, line),
  ];
  return h('dl.bill',
    order.items.map((line) => row(dish(line, unitsLeft(order, line)), fromFen(toFen(line.unitPrice) * line.quantity))),
    toFen(order.deliveryFee) > 0 && row(t('Delivery fee'), order.deliveryFee),
    order.adjustments?.map((adjustment) => row(adjustment.kind, adjustment.amount)),
    row(t('Total'), order.total, 'div.total'),
    toFen(order.lifecycle.refundedAmount) > 0 && row(t('Refunded'), order.lifecycle.refundedAmount, 'div.refunded'));
}
