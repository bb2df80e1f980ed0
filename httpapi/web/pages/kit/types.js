// The shapes that several pages read from the API. /docs has them in full.

/**
 * @typedef {string} Amount Yuan with two places, such as "18.50".
 * @typedef {{id: string, name: string, price: Amount}} Option
 * @typedef {{id: string, name: string, min: number, max: number, options: Option[]}} OptionGroup
 * @typedef {{sku: string, name: string, price: Amount, optionGroups: OptionGroup[], available?: boolean}} Dish
 * @typedef {{shopId: string, name: string, open: boolean, deliveryFee: Amount, items: Dish[]}} Menu
 * @typedef {{lineId: string, name: string, options?: Option[], unitPrice: Amount, quantity: number}} Line
 * @typedef {{recipientName: string, phone: string, detail: string}} Address
 * @typedef {{days?: string[], from: string, to: string}} Period
 * @typedef {{username: string, role: 'ADMIN'|'MANAGER'|'STAFF', shops: string[]}} Identity
 */

/**
 * @typedef {object} Shop
 * @property {string} id
 * @property {string} name
 * @property {boolean} open
 * @property {boolean} unattended
 * @property {boolean} takingOrders
 * @property {boolean} autoAccept
 * @property {Amount} deliveryFee
 * @property {number} acceptWithinSeconds
 * @property {string} timeZone
 * @property {string} account
 * @property {Period[]} hours
 */

/**
 * @typedef {object} Order
 * @property {string} id
 * @property {string} shopId
 * @property {string} status
 * @property {number} version
 * @property {?number} ticket
 * @property {Amount} total
 * @property {Amount} deliveryFee
 * @property {Line[]} items
 * @property {{kind: string, amount: Amount}[]} [adjustments]
 * @property {'DELIVERY'|'PICKUP'} fulfilment
 * @property {Address} [address]
 * @property {string} [note]
 * @property {string} createdAt
 * @property {{paymentId: ?string, paidAt: ?string, acceptBy?: string, remindedAt?: string, cancelReason: ?string,
 *   refundStatus: string, refundedAmount: Amount, refundedLines?: {lineId: string, quantity: number}[]}} lifecycle
 */

/**
 * @typedef {{outTradeNo: string, tradeNo: ?string, channel: string, account: string, method: string, status: string,
 *   kept: boolean, refundedOutside?: Amount}} Attempt
 * @typedef {{id: string, outTradeNo: string, amount: Amount, status: string, cause: string, reason: string, refusal?: string,
 *   createdAt: string, lines?: {lineId: string, quantity: number}[]}} Refund
 * @typedef {{id: string, businessRef: string, subject: string, status: string, amount: Amount, refundedAmount: Amount,
 *   attempts: Attempt[], refunds: Refund[]}} Payment
 */

export {};
