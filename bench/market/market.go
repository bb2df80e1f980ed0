// Package market owns the benchmark's made-up business: its shops, menus, customers and
// orders, and the requests that take an order through its life. Everything about an
// order follows from its number, so every system is sent the same bytes.
package market

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tiffin/tiffin/actors"
	"github.com/tiffin/tiffin/domain/access"
	"github.com/tiffin/tiffin/domain/ident"
	"github.com/tiffin/tiffin/domain/money"
	"github.com/tiffin/tiffin/domain/order"
	"github.com/tiffin/tiffin/domain/shop"
	"github.com/tiffin/tiffin/httpapi/client"
)

// The size of the business.
const (
	Shops     = 16
	Dishes    = 60
	Customers = 10_000
)

// JWTSecret signs the customers' tokens.
const JWTSecret = "the-secret-of-the-benchmark-and-of-nothing-else"

const deliveryFee, largePortion money.Amount = 300, 200

// Market is what a database's first set-up gave out.
type Market struct {
	Installation ident.Installation
	AdminToken   string
	StaffTokens  [Shops]string
}

// ShopID names a shop.
func ShopID(number int) string { return fmt.Sprintf("shop-%04d", number) }

// ShopSettings is the body that makes a shop. No order runs out of time to be accepted.
func ShopSettings(number int) client.Object {
	return client.Object{"name": fmt.Sprintf("兰州拉面 %d 号店", number), "open": true, "deliveryFee": deliveryFee.String(), "acceptWithinSeconds": 86400}
}

// SKU names a dish.
func SKU(dish int) string { return fmt.Sprintf("dish-%04d", dish) }

func price(dish int) money.Amount { return money.Amount(800 + 50*(dish%Dishes)) }

// Menu is the body that gives a shop so many dishes.
func Menu(dishes int) client.Object {
	items := make([]client.Object, dishes)
	for dish := range items {
		items[dish] = client.Object{
			"sku": SKU(dish), "name": fmt.Sprintf("招牌牛肉面 %d", dish), "price": price(dish).String(),
			"optionGroups": []client.Object{{"id": "size", "name": "份量", "min": 0, "max": 1, "options": []client.Object{
				{"id": "large", "name": "大份", "price": largePortion.String()},
			}}},
		}
	}
	return client.Object{"items": items}
}

// CustomerID names a customer.
func CustomerID(number int) string { return fmt.Sprintf("customer-%07d", number) }

// Phone is a customer's number.
func Phone(customer int) string { return fmt.Sprintf("138%08d", customer*9973) }

var customerTokens = sync.OnceValue(func() []string {
	tokens := make([]string, Customers)
	for number := range tokens {
		// Signing with HS256 refuses only a key of another type.
		tokens[number], _ = jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{
			"sub": CustomerID(number), "aud": "tiffin", "exp": time.Now().Add(24 * time.Hour).Unix(),
		}).SignedString([]byte(JWTSecret))
	}
	return tokens
})

// Order is one order, and the names that the engine will give it.
type Order struct {
	Request  actors.OrderRequest
	Customer access.Caller
	// Key is the idempotency key of placing it, and of paying for it.
	Key                       string
	ID, PaymentID, OutTradeNo string
	// TradeNo is the channel's number.
	TradeNo                   string
	Total                     money.Amount
	CustomerToken, StaffToken string
}

// Order gives a delivery of one to three dishes.
func (m *Market) Order(number int) Order {
	random := rand.New(rand.NewPCG(uint64(number), 0))
	seller, buyer := random.IntN(Shops), random.IntN(Customers)
	o := Order{
		Customer: access.Caller{Role: access.Customer, Name: CustomerID(buyer)}, Total: deliveryFee,
		Key: fmt.Sprintf("%016x%016x", random.Uint64(), number), TradeNo: fmt.Sprintf("2027010122%018d", random.Int64N(1e18)),
		CustomerToken: customerTokens()[buyer], StaffToken: m.StaffTokens[seller],
		Request: actors.OrderRequest{
			ShopID: ShopID(seller), CustomerID: CustomerID(buyer), Fulfilment: order.Delivery,
			Address: &order.Address{RecipientName: "收件人", Phone: Phone(buyer), Detail: fmt.Sprintf("幸福路 %d 号 3 单元 502", buyer)},
		},
	}
	for range 1 + random.IntN(3) {
		dish := random.IntN(Dishes)
		choice, each := shop.Choice{SKU: SKU(dish), Quantity: 1 + random.IntN(2)}, price(dish)
		if random.IntN(3) == 0 {
			choice.Options, each = []string{"large"}, each+largePortion
		}
		o.Request.Choices, o.Total = append(o.Request.Choices, choice), o.Total+each*money.Amount(choice.Quantity)
	}
	if random.IntN(4) == 0 {
		o.Request.Note = "少辣，不要香菜"
	}
	o.ID = m.Installation.Derive("order", o.Customer.String(), o.Key)
	o.PaymentID = m.PaymentID(o.ID)
	o.OutTradeNo = "T" + o.PaymentID + "_01"
	return o
}

// PaymentID names an order's payment.
func (m *Market) PaymentID(orderID string) string {
	return (&actors.Engine{Installation: m.Installation}).OrderPaymentID(&order.Order{Purchase: order.Purchase{ID: orderID}})
}
