"""Bots made from small model-written tables, with `init` unedited and the default modules."""

from functools import cache

import pytest

import mossfw
from mossfw.authoring.create import create_folder
from mossfw.authoring.sources import find_corpus
from mossfw.export.bundle import export_bundle
from mossfw.training.train import train

TABLES = {
    "products": """\
Handle,Title,Body (HTML),Vendor,Type,Tags,Published,Option1 Name,Option1 Value,Variant Grams,\
Variant Price
a,Maverick Jacket,<p>A shell with taped seams for storms.</p>,Norrfjell,Jackets,mens,true,Color,\
Red,1361,249.00
a,,,,,,,,Black,1361,249.00
b,Juniper Jacket,<p>Light down fill that packs into its pocket.</p>,Tarnwick,Jackets,womens,true,\
Color,Blue,410,179.00
c,Harbour Jacket,<p>Waxed cotton with a corduroy collar.</p>,Tarnwick,Jackets,mens,true,Color,\
Green,980,205.00
d,Red Fox Beanie,<p>Soft wool that never itches.</p>,Norrfjell,Beanies,"mens, womens",true,Color,\
Orange,90,19.25
e,Cairn Beanie,<p>A lambswool knit with a bobble.</p>,Ullsby,Beanies,kids,true,Color,Red,70,\
19.75
f,Glacier Glove,<p>Waterproof and warm on the coldest lift.</p>,Ullsby,Gloves,mens,true,Color,\
Black,220,64.00
g,Summit Gore-Tex Glove,<p>A long cuff and a leather palm.</p>,Norrfjell,Gloves,womens,true,Color,\
Black,260,95.00
h,Liner Glove,<p>Thin fleece that works with a touch screen.</p>,Tarnwick,Gloves,kids,true,Color,\
Blue,40,15.00
i,Drift Ski,<p>Wide and playful in deep powder.</p>,Ullsby,Skis,mens,true,Color,Green,3800,599.00
j,Arrow Ski,<p>Holds its edge on hard morning pistes.</p>,Norrfjell,Skis,womens,true,Color,Red,\
3400,549.00
""",
    "cars": """\
name,year,selling_price,km_driven,fuel,transmission,mileage,seats
Toyota Innova 2.5 VX,2014,950000,88000,Diesel,Manual,12.9 kmpl,7
Toyota Innova Crysta 2.7,2018,1650000,35000,Petrol,Automatic,11.2 kmpl,8
Toyota Etios GD,2015,420000,61000,Diesel,Manual,23.6 kmpl,5
Honda City VX,2017,780000,32000,Petrol,Automatic,17.8 kmpl,5
Honda Jazz SV,2016,510000,47000,Petrol,Manual,18.7 kmpl,5
Honda Amaze S,2013,330000,102000,Diesel,Manual,25.8 kmpl,5
Maruti Swift 12S,2020,610000,9000,Petrol,Manual,21.2 kmpl,5
Maruti Swift 12,2019,560000,18000,Petrol,Manual,21.2 kmpl,5
Maruti Ertiga ZDI,2016,740000,73000,Diesel,Manual,24.5 kmpl,7
""",
    "trains": """\
train id,departure,destination,day,leaves at,arrives by,price
TR101,Leeds,Paris,Monday,08:10,14:05,120
TR102,Paris,Leeds,Monday,09:40,15:30,115
TR103,Cambridge,Leeds,Friday,07:15,10:02,48
TR104,Leeds,Cambridge,Friday,18:20,21:10,52
TR105,Cambridge,Paris,Monday,11:00,15:12,99
TR106,Paris,Cambridge,Friday,09:15,13:35,104
TR107,Leeds,Paris,Friday,13:30,19:20,132
""",
    "hotels": """\
name,type,area,stars,wifi,parking,price per night,phone
Alder House,guesthouse,north,3,yes,no,70,01632 960101
The Quayside,hotel,south,4,yes,yes,140,01632 960102
Birch Lodge,guesthouse,south,2,no,yes,55,01632 960103
Hotel Meridian,hotel,north,5,yes,no,210,01632 960104
Café Rosé Rooms (Annex),guesthouse,east,4,yes,yes,90,01632 960105
Fallow Oaks,hotel,east,3,no,no,80,01632 960106
Fallow Oaks,hotel,south,3,no,no,85,01632 960107
""",
    "pumps": """\
model,summer_eer,winter_eer,nominal_power
Arden 6,4.1,3.0,6
Arden 9,3.8,3.3,9
Brisa 12,4.4,2.8,12
Brisa 16,3.6,3.5,16
""",
    "snacks": """\
name,fat,rate,approx_cost(for two people)
Oat Thins,0,4.1/5,300
Cheese Straws,12,3.2/5,450
Rice Cakes,0,3.8/5,200
Nut Brittle,9,4.6/5,800
Bean Crisps,4,3.5/5,650
""",
    "attractions": """\
name,type,area
Old Gaol,museum,north
Wheelwright Hall,museum,south
Lantern Stage,theatre,north
Mill Pond,park,south
Heron Fields,park,north
Corn Exchange,theatre,south
""",
    "plants": """\
plant,type,height (cm),toxic to pets,price
Foxglove,Perennial,140,yes,£13
Catmint,Perennial,60,no,£9
Wisteria,Climber,460,yes,£33
Passion Flower,Climber,520,no,£24
Crab Apple,Tree,680,no,£45
Laburnum,Tree,700,yes,£52
""",
    "funds": """\
fund_name,fund_age_yr,returns_1yr,returns_5yr,valueformoney,rating,Country,Sector 1,Sector 2
Alder Growth,5,4.2,11.5,7.1,3,Norway,Energy,Shipping
Birch Income,12,9.8,6.1,9.3,4,Chile,Mining,Energy
Cedar Balanced,3,6.5,8.4,8.2,5,Norway,Shipping,NA
Dune Frontier,8,-2.1,14.9,6.4,2,Kenya,Farming,Mining
Elm Steady,20,3.3,4.0,9.6,4,NA,Energy,Farming
Fir Income,6,7.7,5.2,8.8,3,Chile,Farming,NA
""",
    "headphones": """\
Title,Brand,Actual_Price,Selling_Price,Form,Year,Total ratings
Lark 40 Studio Wired,Sonnet,"KSh 3,990","KSh 1,999",On Ear,2018,1204
Wren Mini Sport,Sonnet,"KSh 2,500","KSh 2,400",In Ear,2021,88
Heron Max Travel,Oriel,"KSh 9,000","KSh 5,500",Over Ear,2016,530
Finch Wired Studio,Oriel,"KSh 1,800","KSh 1,500",On Ear,2022,2410
Swift Buds,Tamar,"KSh 6,000","KSh 1,200",In Ear,2019,315
""",
    "tents": """\
Title,Price,Compare At Price,Stock
Lapwing,259,,4
Homestead,429,499,0
Bivvy,99,129,7
""",
    "menu": """\
Item,Section,Description,Price,Vegan,GF,Allergens
Salmon Fillet,Mains,"Lemon, new potatoes",£17,N,Y,Fish
Carbonara,Mains,"Pancetta, egg, pecorino",£14,N,N,"Gluten, Milk, Egg"
Linguine,Mains,"Mussels, garlic",£16,N,N,"Gluten, Molluscs"
Tiramisu,Desserts,"Coffee, mascarpone",£7,N,N,"Gluten, Milk, Egg"
Brownie,Desserts,"Hazelnuts, ice cream",£6,N,N,"Gluten, Milk, Egg, Tree nuts"
Brittle,Desserts,Salted caramel,£4,Y,Y,Peanuts
Sorbet,Desserts,Sicilian lemon,£5,Y,Y,Sulphites
""",
    "bakes": """\
Name,Type,Price,Gluten Free,Contains Nuts,Dietary,Ingredients
Almond Slice,Cake,3.2,Y,Y,"Vegetarian, Dairy Free","almonds, sugar, eggs"
Sponge,Cake,3.5,N,N,Vegetarian,"wheat flour, butter, eggs, jam"
Ham Roll,Savoury,4,N,N,Dairy Free,"wheat flour, ham, mustard"
Oat Bar,Biscuit,2,Y,N,"Vegan, Vegetarian, Dairy Free","oats, syrup, raisins"
Peanut Cookie,Biscuit,1.8,N,Y,Vegetarian,"wheat flour, peanuts, butter"
""",
    "classes": """\
Class Name,Category,Day,Start Time,Instructor,Age,Price
Tadpoles,Swimming,Saturday,10:00,Priya Shah,5-12,£6
Squad,Swimming,Monday,09:30,Tom Kelly,13-17,£8
Lanes,Swimming,Monday,12:15,Priya Shah,18+,£7
Hatha,Yoga,Sunday,08:00,Tom Kelly,16+,£9
Flow,Yoga,Tuesday,18:00,Priya Shah,16+,£9
""",
    "lets": """\
Address,Area,Property Type,Beds,Rent (pcm),Parking,Garden,EPC,Size (sq ft)
2 Ash Road,Roundhay,Flat,1,"£1,120",Garage,N,C,551
3 Elm Road,Roundhay,House,2,£1215 pcm,Driveway,Y,B,1168
4 Fir Road,Roundhay,House,3,"£1,535",Garage,Y,A,1034
5 Oak Road,Armley,Studio,1,£600 pcm,On street,N,D,310
6 Yew Road,Armley,Flat,2,£890 per month,On street,N,C,640
7 Box Road,Armley,Flat,2,£940,Driveway,N,B,700
""",
    "shoes": """\
Product Name,Brand,Dept,Style,Colour,Sizes Available (UK),Upper Material,Price
Hexham,Strida,Mens,Loafers,Brown,"7, 8, 9, 10",Suede,£66
Corfe,Veldt,Womens,Loafers,Black,"3, 4, 5.5",Suede,£49
Elgin,Veldt,Mens,Trainers,Black,"8, 10, 11",Canvas,£74
Napier,Strida,Womens,Trainers,White,"4, 5, 6, 7",Leather,£58
""",
    "motors": "Stock No,Make,Model,Fuel,Doors,Cash Price\n"
    + "".join(
        f"U{1000 + n},{('Ford,Fiesta', 'Ford,Focus', 'VW,Golf')[n % 3]},"
        f"{('Petrol', 'Diesel')[n % 2]},{3 + 2 * (n > 3)},£{6000 + 700 * n}\n"
        for n in range(60)
    ),
    "lodgings": """\
Name,No pets,Unfurnished,Not suitable for children,Needs assembly,Serviced,Shared bathroom,\
Breakfast,Garden,Smoking,Parking,Deposit,Rent
Alder,Yes,Yes,Yes,Yes,Yes,Yes,Included,None,Allowed,Free,None,£500
Birch,No,No,No,No,No,No,Not included,Private,Not allowed,Paid,£300,£600
Cedar,No,Yes,No,Yes,No,No,Not included,Shared,No smoking,None,£450,£700
Damson,Yes,No,Yes,No,Yes,Yes,Included,None,Not allowed,Paid,£250,£800
""",
    "curries": """\
Dish,Allergens,May contain,Price,Advice
Korma,"Milk, Nuts",,£9,Ask about allergies
Biryani,Crustaceans,Nuts,£10,Ask about allergies
Madras,Mustard,Sesame,£8,Very hot
Bhuna,Mustard,,£8,Very hot
""",
    "wines": """\
Wine,Style,Country,ABV,Vegan,Price,Stock,Food Match
Halden,Red,Italy,11.5%,Y,£22,6,Lamb; Pasta
Greystone,Red,France,14.5%,N,£11,0,Pasta; Steak
Marlow,White,Italy,12%,Y,£14,9,Fish
Ashby,White,France,0%,N,£6,3,Fish; Pasta
""",
    "shows": """\
Event,Genre,City,Day,Date,Ticket Price
Macbeth,Theatre,York,Thu,2099-01-08,£25
Open Mic,Comedy,Leeds,Sat,2099-02-21,Free
Late Laughs,Comedy,Hull,Sun,2099-03-01,£9
""",
    "lunches": "Dish,Type,Diet,Price\n"
    + "".join(
        f"Lunch {n},{('Salad,Vegan', 'Soup,Vegan', 'Grill,Halal')[n % 3]},£{5 + n}\n"
        for n in range(12)
    ),
    "diamonds": "cut,carat,price\n"
    + "".join(f"{('Ideal', 'Good')[n % 2]},{n / 10},{400 * n}\n" for n in range(3, 18)),
    "books": """\
title,author,genre,pages,published,isbn,price
The Salt Orchard,Imre Valko,Fiction,312,1997-02-18 00:00:00.000,9780000000019,$14.50
Maps of Rain,Odile Marchetti,Travel,248,2011-06-01 00:00:00.000,9780000000026,$4.40
A Winter Ledger,Imre Valko,Crime,402,2004-11-23 00:00:00.000,9780000000033,$9.99
Small Engines,Tamsin Okoro,Fiction,190,2019-03-07 00:00:00.000,9780000000040,$12.00
The Ferry Murders,Tamsin Okoro,Crime,355,2021-09-14 00:00:00.000,9780000000057,$16.25
Walking the Ridge,Odile Marchetti,Travel,276,1988-05-30 00:00:00.000,9780000000064,$7.80
""",
}


@pytest.fixture(scope="session")
def folder_of(tmp_path_factory):
    def make(name, dialogs=None):
        work = tmp_path_factory.mktemp("tables")
        paths = [work / f"{table}.csv" for table in name.split()]
        for path in paths:
            path.write_text(TABLES[path.stem], encoding="utf-8")
        create_folder(work / "domain", list(map(str, paths)), dialogs)
        return work / "domain"

    return make


@pytest.fixture(scope="session")
def bot_of(folder_of):
    @cache
    def make(name):
        if name == "demo":
            return mossfw.load()
        folder = folder_of(name)
        train(find_corpus(str(folder), None), folder.parent / "run")
        export_bundle(folder.parent / "run", folder.parent / "bundle")
        return mossfw.load(folder.parent / "bundle")

    return make


@pytest.fixture(scope="session")
def say(bot_of):
    """The last turn of a conversation whose messages are separated by bars."""

    def run(name, messages):
        saved = None
        for text in messages.split(" | "):  # Saved between turns, as a server does.
            conversation = bot_of(name).conversation(saved)
            turn, saved = conversation.say(text), conversation.to_json()
        return turn

    return run
